# The jq builtins that jaq lacks or implements differently. The tests compare all of them with a real jq.

def _need(kind): if type == kind then . else error("cannot use \(tojson) as \(kind)") end;

# A definition cannot call the function that it shadows, so `_name` is an alias for jaq's `name`.

# Generators
def _range($from; $to; $by): range($from; $to; $by);
def _limit($n; f): limit($n; f);
def _skip($n; f): skip($n; f);
def _count: if . < 0 then error("a count cannot be negative") end;
def range($from; $to; $by): if $by == 0 then empty else _range($from; $to; $by) end;
def range($from; $to): _range($from | _need("number"); $to | _need("number"); 1);
def range($to): range(0; $to);
def limit($n; f): _limit($n | _count; f);
def skip($n; f): _skip($n | _count | if isnumber then floor end; f);
def nth($n; f): first(skip($n; f));

# Paths
def getpath($path): reduce ($path | _need("array"))[] as $step (.; .[$step]);
def del(f): delpaths([path(f)]);
def pick(f): . as $whole | reduce path(f) as $path (null; setpath($path; $whole | getpath($path)));
def paths(f): path_value(..) | select(.[1] | f)[0] | select(. != []);
def leaf_paths: paths(scalars);
def walk(f): def visit: if isarray then map(visit) elif isobject then .[] |= visit end | f; visit;

def tostream:
  def events($path):
    if (isarray or isobject) and length > 0
    then keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]]
    else [$path, .] end;
  events([]);
def fromstream(events):
  foreach events as $event ([null, false];
    (if .[1] then null else .[0] end) as $value
    | ($event[0] | length) as $depth
    | if ($event | length) == 2 then [($value | setpath($event[0]; $event[1])), $depth == 0]
      else [$value, $depth == 1] end;
    select(.[1])[0]);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

# Arrays and objects
def _reverse: reverse;
def reverse: if isarray then _reverse else [.[length - 1 - range(length)]] end;
def sort_by(f): _sort_by(_keys(f));
def group_by(f): _group_by(_keys(f));
def unique_by(f): _unique_by(_keys(f));
def min_by(f): _min_by(_keys(f));
def max_by(f): _max_by(_keys(f));
def unique: _unique_by(.);
def min: _min_by(.);
def max: _max_by(.);
def _flatten($depth): [.[] | if isarray and $depth != 0 then _flatten($depth - 1)[] end];
def flatten($depth): _flatten($depth | _count);
def flatten: _flatten(-1);
def transpose: . as $rows | [range(map(length) | max // 0) as $column | [$rows[][$column]]];
def combinations: if length == 0 then [] else .[0][] as $first | [$first] + (.[1:] | combinations) end;
def combinations(n): [range(n) as $_ | .] | combinations;
def rindex($part): indices($part)[-1:][0];
def with_entries(f): to_entries | map(f) | from_entries;
def IN(values): . as $x | any(values; . == $x);
def IN(source; values): any(source == values; .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; f): JOIN($index; rows; key) | f;
def JOIN($index; key): [JOIN($index; .[]; key)];

# In XML, a list with one item looks the same as a single element.
def toarray: if . == null then [] elif isarray then . else [.] end;

# Strings
def trimstr($both): ltrimstr($both) | rtrimstr($both);
def toboolean: if . == "true" then true elif . == "false" then false else _need("boolean") end;
def format($name):
  if $name == "text" then @text elif $name == "json" then @json elif $name == "html" then @html
  elif $name == "uri" then @uri elif $name == "urid" then @urid elif $name == "csv" then @csv
  elif $name == "tsv" then @tsv elif $name == "sh" then @sh elif $name == "base64" then @base64
  elif $name == "base64d" then @base64d else error("\($name) is not a format") end;

# Regular expressions. One argument may be an array of the pattern and the flags.
def _pair: if isarray and length > 0 then . else [_need("string")] end;
def _named: reduce (.captures[] | select(.name)) as $group ({}; .[$group.name] = $group.string);
def match(pattern; flags): flags as $flags | _matches(pattern; $flags)[];
def match($pattern): ($pattern | _pair) as [$pattern, $flags] | match($pattern; $flags);
def test($pattern):
  if $pattern | isstring then test($pattern; null)
  else ($pattern | _pair) as [$pattern, $flags] | test($pattern; $flags) end;
def capture(pattern; flags): match(pattern; flags) | _named;
def capture($pattern): match($pattern) | _named;
def scan($pattern; $flags):
  match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($pattern): scan($pattern; null);
def split($pattern; $flags): _gaps($pattern; "g" + $flags);
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
# Each output of `replacement` produces a separate result.
def sub($pattern; replacement; $flags):
  _gaps($pattern; $flags) as $gaps
  | [match($pattern; $flags) | [_named | replacement]] as $all
  | (range($all | map(length) | max // 0) as $n
     | [range($all | length) as $i | $all[$i][$n:$n + 1][] | $gaps[$i] + .] | join("") + $gaps[-1]) // .;
def sub($pattern; replacement): sub($pattern; replacement; "");
def gsub($pattern; replacement; $flags): sub($pattern; replacement; "g" + $flags);
def gsub($pattern; replacement): sub($pattern; replacement; "g");

# Numbers
def have_literal_numbers: true;
def have_decnum: true;
def finites: numbers | select(isinfinite | not);
def isnormal: isnumber and (isinfinite | not) and fabs >= 2.2250738585072014e-308;
def normals: select(isnormal);
def gamma: lgamma;
def lgamma_r: [lgamma, if . < 0 and floor != . and floor % 2 != 0 then -1 else 1 end];
def nearbyint: rint;
def _logb: logb;
def _significand: significand;
def logb: _need("number") | _logb;
def significand: _need("number") | _significand;
def _whole: fmax(fmin(trunc; 2147483647); -2147483647) | floor;
def _ldexp($x; $power): ldexp($x; $power | _whole);
def _jn($order; $x): jn($order | _whole; $x);
def _yn($order; $x): yn($order | _whole; $x);
def ldexp($x; $power): _ldexp($x; $power);
def scalbln($x; $power): _ldexp($x; $power);
def scalb($x; $power): if ($power | trunc) == $power then _ldexp($x; $power) else $x | trunc | nan end;
def jn($order; $x): _jn($order; $x);
def yn($order; $x): _yn($order; $x);

# Dates. A sidecar's local time is UTC.
def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def localtime: gmtime;
def strflocaltime($format): strftime($format);
def fromdate: . as $text | try fromdateiso8601 catch ($text | strptime("%Y-%m-%dT%H:%M:%SZ") | mktime);
def fromdateiso8601: fromdate;
