# Lists where the answers in $new fall short of those in $old. Objects may gain fields, and
# sentences may be reworded.

def is_prose($path): $path | last | IN("warnings", "suggestions", "text", "refusal");

def differences($old; $new; $path):
    def report($what): "\($path | map(tostring) | join(".")) \($what)";
    if ($old | type) != ($new | type) then report("was \($old | type), and is \($new | type)")
    elif is_prose($path) then
        select(($old | length) > 0 and ($new | length) == 0) | report("is now empty")
    elif ($old | type) == "array" and ($old | length) != ($new | length) then
        report("had \($old | length) items, and has \($new | length)")
    elif ($old | type | IN("array", "object")) then
        ($old | keys[]) as $key
        | if $new | has($key) then differences($old[$key]; $new[$key]; $path + [$key])
          else report("has lost \($key)") end
    else select($old != $new) | report("was \($old | tojson), and is \($new | tojson)")
    end;

range($old | length) as $i
| "\($old[$i].question): \(limit(5; differences($old[$i]; $new[$i]; ["answer"])))"
