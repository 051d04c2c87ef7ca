# An expression on each line. It runs on the awkward values of jq.rs, or on those after its `#`.

# Operators
. + $a
. - $a
select(. != 1425599507.5 and $a != 1425599507.5) | . * $a
. / $a
. % $a
[. < $a, . == $a, . >= $a, (. and $a), (. or $a), . // $a]
-.
[2 * 5 % 3, 10 / 5 % 3, 2 * (5 % 3), 7 % 4 * 2, 1 + 7 % 4, "\(9 % 5 % 3)", -7 % 3, nan % 2, 1e30 % 7]  # [0]
[(1, 2) + (10, 20)], [(1, 2) < (2, 1)], ["\(1, 2)-\(3, 4)"], [@json "\("a", "b")\(3, 4)"]  # [0]
[{a: (1, 2), b: (3, 4)}], [{("a", "b"): (1, 2)}], [pow(1, 2; 3, 4)], [(true, false) and (true, false)]  # [0]
[.[0, 1][0, 1]], [.[][0, 1]], [(.[0], .[1])[0, 1]], [.[0, 1:1, 2]], [setpath([0], [1]; 7, 8)]  # [[[1, 2], [3, 4]]]
[1, 2 as $x | $x + 1], [1 + 2 as $x | $x * 5], [(null, false, 1) // 2], [empty // 2]  # [0]
[nan < nan, nan == nan, nan < 1, ([nan, 1] | sort, min), (nan | isnan, tostring, isnormal), ([nan] | @csv)]  # [0]
infinite, -infinite | ., tostring, isinfinite, floor, [finites]  # [0]

# Indexing
.[$a]
.[$a]?
.[$a:]
.[:$a]
.[0]?, .a?, .a.b?, .["a"]?[0]?
[..], [.. | .a?]
. as [$x, $y] | [$x, $y]
. as {a: $x, b: [$y]} | [$x, $y]
{a, "b", "c\(1)": 2}
{a: .a, b: .[]?}, path({a: empty})
select(type != "number") | {(.): 1}
.[4 / 2], .[1.0], .[-1.5], .[nan], .[1.2:2.2], .[-1.2:]  # [[1, 2, 3, 4], "aéc😀"]
path(.[1:], .[:2], .a?, first(.[]?), getpath(["x"])?, (.[0], .[1]) // .[2])  # [[null, 1], null]

# Assignment
select($a != 1425599507.5 and $a != 1e3) | .[$a] = 9
.a.b = 1
.[2].a += 1
.[1:] = ["x"]
.[1:] |= map(7)
.a //= 3
.a -= 1, .a *= 2, .a /= 2, .a %= 2
.[] = (1, 2)
.[] |= empty
.[] |= (., .)
.[]? += 1
(.a, .b) |= length
(.[] | select(. == 1 or . == null)) |= empty
(.. | numbers) |= . + 1
.. |= if type == "object" then .z = 1 end
first(.[]) = 0, (limit(2; .[]) |= 0), (try .a catch empty) = 0
(.a // .b) = 0
del(.[$a])
del(.[1:], .[0]), del(.. | nulls), del(.a.b, .b[0])
pick(.a.b, .b[1].c), pick(.[1])
to_entries | from_entries
with_entries(.value |= tostring)

# Control
reduce .[] as $x (0; empty), reduce .[] as $x (0; . + 1, . + 10), reduce empty as $x (1, 2; .)  # [[1, 2]]
[foreach .[] as $x (0; . + 1, . + 10)], [foreach .[] as $x (0; select($x != 2) + 1; [$x, .])]  # [[1, 2, 3]]
[foreach .[] as [$k, $v] ({}; .[$k] += $v; length)]  # [[["a", 1], ["b", 2], ["a", 3]]]
[label $out | .[] | if . > 1 then ., break $out end]  # [[1, 2, 3]]
try error catch .
[.[] | try (1, error("x"), 2) catch .], [(1, error("x"), 2)?]  # [[1]]
def f(g): [g, g]; def h($x; $y): [$x, $y]; f(.[]), [h(1, 2; 3, 4)]  # [[1, 2]]
if . then 1 elif . == null then 2 end
until(. > 9; . * 2), [while(. < 9; . * 2)], [limit(3; repeat(. * 2))], [recurse(. * 2; . < 9)]  # [1, 2.5]
recurse(.[]?), recurse(.a?; . != null)
[combinations(0, 1, 2)]  # [[], [1, 2]]
INDEX(.id) as $by | JOIN($by; .to), [JOIN($by; .[]; .to)], [JOIN($by; .[]; .to; add)]  # [[{"id": "a", "to": "b"}, {"id": "b", "to": "c"}]]
fromstream(tostream), [. as $in | 1 | truncate_stream($in | tostream)]

# Text
@text, @json, @html, @uri, @base64, "\(.)"
@csv
@tsv
@sh
select(. != null and . != "text") | @base64d
@urid
@uri "q=\(.)&x", @html "<b>\(.)</b>"
tonumber | ., tostring  # ["", " ", "1 2", "+1", ".5", "5.", "1e3", "0x1", "nan", "-inf", "1_0", "-", "1e", "0.0000001", "1.000", "12e2", "1.10e1", "00", "١", "1,5", "1\n", "12345678901234567890"]
. * 1.0, . / 3 | tostring  # [1e17, 1e15, 123456789012e6, 0.00001, 0.0001, 1.5e300, 3.0, 100]
fromjson  # ["nan", "[1,]", "1 2", "", "01", ".5", "{1:2}", "# x\n1", " 1 ", "{\"a\":1,\"a\":2}", "\"\\u00e9\""]
@base64d  # ["YQ", "YQ=", "Y", "YQ==YQ==", "/w==", "Y Q", "YR=="]
@urid  # ["%", "%zz", "%ff", "a+%41", "%C3%A9"]
tojson, ([.] | @csv, @tsv, @sh), trim, explode  # ["\u0000\u001f\u007f\u00a0\u2028", "\u00a0a\u3000"]
implode  # [[55296, 65.5, -1, 1114112]]

# Regular expressions
[match("(x)?(?<n>e)(y*)", "\\w+", "(?<=t)e", "(?=(s))", "(t)\\1", "[[:alpha:]]+", "\\bz", "\\d"; "g")]  # ["test", "zoë tté ٣", ""]
[test("a$", "b$", "^b", "a.b", "(?m)a$", "(?s)a.b", "b\\Z", "\\h", "\\<a", "[a&&b]", "[[a]", "[]a]", "É")]  # ["a\nb\n", "<a]", "é", "h&"]
[test("a.b", "^b", "A", "É", "a b # c"; null, "i", "x", "s", "m", "p")] | sort  # ["a\nb", "ab", "é"]
gsub(""; "-"), gsub("t*"; "-"), gsub("^t"; ""), [splits("")], [match("t*"; "gn").string]  # ["test", ""]
[sub("t"; "1", "2"; "g")], sub("t"; null), [sub("t"; empty)], gsub("(?<c>[a-s])"; .c | ascii_upcase)  # ["test", "x"]
[scan("t")], [scan("(t)")], [scan("(x)|(T)"; "i")], capture("(?<a>x)?(?<b>.)"), test(["T", "i"]), split(", *"; null)  # ["test", "a, b,c"]
[test("^\\w{1,255}$", "^[\\w.-]{3,}$", "[^\\w]{2}"; null, "i")] | sort  # ["zoë_1", "a.b-É", "a €", ""]

# Dates
strftime("%a %A %b %B %c %C %d %D %e %F %g %G %h %H %I %j %k %l %m %M %n %p %P %r %R %s %S %T %u %U %V %w %W %x %X %y %Y %z %% %-d")  # [0, 1425599507.7, -1.5, [2015, 13, 35, 0, 0, 0]]
strptime("%Y-%m-%d") | ., mktime  # ["2015-03-05", "2015-3-5", "2015-03-05 x", "2015-03-05x", "2015-02-30", "2015-13-01"]
strptime("%Y-%m-%dT%H:%M:%S%z") | ., mktime  # ["2015-03-05T23:51:47+0200", "2015-03-05T23:51:47-02:00", "2015-03-05T23:51:47Z"]
strptime("%a, %d %b %Y %T %Z")  # ["Thu, 05 Mar 2015 23:51:47 GMT", "thursday, 5 March 2015 23:51:47 CET"]
strptime("%H:%M")?, strptime("%Y-%m")?, strptime("%s")?, strptime("%d/%m/%y %I %p")?, strptime("%Y.%j")?  # ["10:15", "2015-03", "1425599507", "05/03/69 12 AM", "05/03/15 01 pm", "2015.064"]
