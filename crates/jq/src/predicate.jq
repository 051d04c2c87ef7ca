# Replacements for a rule's comparisons. `break` ends the rule with no value, and `try` cannot catch it.

def _complete($value): ($value | all(..; . != null)) or break $missing;
def _equal($a; $b): $a == $b and _complete($a);

# CSV and XML have only strings, so "true" may mean true, and `!=` between the two is undecidable.
def _spells($text; $value):
  ($value | type == "boolean" or type == "number") and ($text | type == "string" and ascii_downcase == ($value | tojson));
def _unequal($a; $b): if _spells($a; $b) or _spells($b; $a) then break $missing else _equal($a; $b) | not end;

# jq sorts every string above every number, which is meaningless in a rule, so the types must match.
def _ordered($a; $b): (($a | type) == ($b | type) or break $missing) and _complete([$a, $b]);
def _less($a; $b): _ordered($a; $b) and $a < $b;
def _at_most($a; $b): _ordered($a; $b) and $a <= $b;
def _greater($a; $b): _ordered($a; $b) and $a > $b;
def _at_least($a; $b): _ordered($a; $b) and $a >= $b;

# These functions compare values, so they need the same guard.
def _among(values): IN(values);
def _contains($part): contains($part);
def IN(values): _among(values) and _complete(.);
def IN(source; values): any(source as $value | values | _equal($value; .); .);
def contains($part): _contains($part) and _complete($part);
def inside($whole): . as $part | $whole | contains($part);
