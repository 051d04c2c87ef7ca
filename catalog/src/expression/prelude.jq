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

# jaq's own reorders keys, shifts indices as it goes, and fails on a path that is not there.
def delpaths($paths):
  # Slices and negative indices become plain ones.
  def resolve($indices):
    $indices[.[0]] as $found | .[1:] as $rest
    | if ($found | isarray) and $rest != [] then $rest | resolve($found)
      else $found | (if isarray then .[] else values end) | [.] + $rest end;
  def remove($keys):
    ($keys | map({(.): true}) | add) as $gone
    | if $gone == null then .
      elif isarray then [key_values[] | select($gone[.[0]] | not)[1]]
      else [key_values[] | select($gone[.[0]] | not) | {(.[0]): .[1]}] | add // {} end;
  if . == null or any($paths[]; . == []) then null
  else
    (if isarray then keys_unsorted as $indices | $paths | map(resolve($indices)) else $paths end) as $paths
    | reduce ($paths | map(select(length > 1)) | group_by(.[0])[]) as $group (.;
        if has($group[0][0]) then .[$group[0][0]] |= delpaths($group | map(.[1:])) end)
    | remove($paths | map(select(length == 1)[0]))
  end;
def del(f): delpaths([path(f)]);

def @csv: map(if isstring then "\"" + (. / "\"" | join("\"\"")) + "\"" end) | join(",");
def @tsv:
  map(if isstring then gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\r"; "\\r") | gsub("\n"; "\\n") end)
  | join("\t");

# XML cannot tell a list of one from a single element.
def toarray: if . == null then [] elif isarray then . else [.] end;
