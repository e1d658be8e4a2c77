# Writes seeds that call each name on its input with awkward values, into the folder `to`.
# Mutation seldom gets a name, its brackets and an edge of a number's range right at once.

function any(items, count) { return items[1 + int(rand() * count)] }
function value() { return any(values, value_count) }
function arguments(  count, text) {
  for (count = int(rand() * 4); count > 0; count--) text = text (text == "" ? "" : ", ") value()
  return text
}
function write(expression,  file) {
  file = to "/call-" ++written
  printf "a: {{ %s }}", expression > file
  close(file)
}

BEGIN {
  value_count = split("0;1;(-1);2;(-7);300;(2**63);(-2**63);(2**126);(-2**126*2);0.5;1e308;" \
    "('nan'|float);('-inf'|float);none;true;nope;'';'é';'aé b\\n€';'%5.2s%d';'{0:é^9.3}{';" \
    "'10.0.0.0/31';'::/127';[];[1,'é',none];[[2],[]];(0.5,-1);{};{'a':{'é':1}};range(3)", values, ";")
  operator_count = split("+ - * / // % ** ~ < in", operators, " ")
}

{
  name = substr($0, 2, length($0) - 2)
  for (round = 0; round < rounds; round++) {
    write(value() " | " name "(" arguments() ")")
    write("'aé b\\n€' | " name "(" arguments() ")")
    write(value() "." name "(" arguments() ")")
    write("'aé b\\n€'." name "(" arguments() ")")
  }
  write(value() " is " name "(" arguments() ")")
  write(value() " " any(operators, operator_count) " " value())
  write(value() "[" value() ":" value() ":" value() "]")
}
