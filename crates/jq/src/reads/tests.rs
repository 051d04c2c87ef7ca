use crate::Expression;

fn reads(source: &str) -> String {
    let expression = Expression::compile(source).unwrap();
    Vec::from_iter(expression.reads().paths.iter().map(ToString::to_string)).join(" ")
}

#[test]
fn follows_values_through_variables_pipes_and_patterns() {
    for (source, expected) in [
        (r#"$args["amount"] <= 100"#, "$args.amount"),
        (r#"$args | ."order" | .amount"#, "$args.order.amount"),
        ("$caller as $c | .owner == $c.subject", "$caller.subject .owner"),
        ("$caller as {$subject, claims: {team: $t}} | [$subject, $t]", "$caller.claims.team $caller.subject"),
        ("$args.lines | all(.price < 5)", "$args.lines[].price"),
        ("any(.tags[]; .name == 1) and has(\"x\")", ".tags[].name .x"),
        ("select(.a) | {b, c: .d}", ".a .b .d"),
        ("(.a // .b).c", ".a.c .b.c"),
        ("reduce .a[] as $x (0; . + $x.n)", ".a[].n"),
        (".[] as $item | \"$secrets.x \\($item.id)\" # $status", ".[].id"),
        ("true", ""),
    ] {
        assert_eq!(reads(source), expected, "{source}");
    }
}

#[test]
fn what_cannot_be_followed_is_read_whole() {
    for (source, expected) in [
        ("$caller | getpath([\"subject\"])", "$caller"),
        ("$caller[\"sub\" + \"ject\"]", "$caller[]"),
        ("[$caller][0].subject", "$caller"),
        ("def f: .owner; f", "."),
        ("def f($c): $c.subject; 1 | f($caller)", "$caller"),
        ("def select(f): .owner; select(.a)", "."),
        ("def true: .owner; true", "."),
        ("$steps.a, ($steps | length)", "$steps $steps.a"),
        (".a = 1", ". .a"),
        ("$secrets as $s | 1", "$secrets"),
    ] {
        assert_eq!(reads(source), expected, "{source}");
    }
}

#[test]
fn paths_that_multiply_are_cut_short() {
    let expression = Expression::compile(&["(.a,.b)"; 200].join("|")).unwrap();
    assert_eq!(expression.reads().paths.len(), 64);
}
