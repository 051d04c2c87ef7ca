# What the comparisons of a rule become. `break` ends the rule with no value, and `try` does not catch it.

def _complete($value): ($value | all(..; . != null)) or break $missing;
def _equal($a; $b): $a == $b and _complete($a);

# CSV and XML have only strings, so their "true" is not known to differ from true.
def _spells($text; $value):
  ($value | type == "boolean" or type == "number") and ($text | type == "string" and ascii_downcase == ($value | tojson));
def _unequal($a; $b): if _spells($a; $b) or _spells($b; $a) then break $missing else _equal($a; $b) | not end;

# jq puts any string above any number, which answers nothing that a rule asks.
def _ordered($a; $b): (($a | type) == ($b | type) or break $missing) and _complete([$a, $b]);
def _less($a; $b): _ordered($a; $b) and $a < $b;
def _at_most($a; $b): _ordered($a; $b) and $a <= $b;
def _greater($a; $b): _ordered($a; $b) and $a > $b;
def _at_least($a; $b): _ordered($a; $b) and $a >= $b;

# These functions compare too.
def _among(values): IN(values);
def _contains($part): contains($part);
def IN(values): _among(values) and _complete(.);
def IN(source; values): any(source as $value | values | _equal($value; .); .);
def contains($part): _contains($part) and _complete($part);
def inside($whole): . as $part | $whole | contains($part);
