# What jq users expect and jaq lacks or does differently.

def IN(values): . as $x | any(values; . == $x);
def IN(source; values): any(source | IN(values); .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);

def join($separator):
  reduce (.[] | if . == null then "" else tostring end) as $part
    (null; if . == null then $part else . + $separator + $part end) // "";

def from_entries:
  reduce .[] as $entry ({};
    .[$entry | .key // .Key // .name // .Name | tostring] =
      ($entry | if has("value") then .value else .Value end));

def setpath($path; $value):
  if $path == [] then $value
  else (. // {}) | .[$path[0]] |= setpath($path[1:]; $value) end;

def del(f): delpaths([path(f)]);

def @csv: map(if isstring then "\"" + (. / "\"" | join("\"\"")) + "\"" end) | join(",");
def @tsv:
  map(if isstring then gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\r"; "\\r") | gsub("\n"; "\\n") end)
  | join("\t");

# XML cannot tell a list of one from a single element.
def toarray: if . == null then [] elif isarray then . else [.] end;
