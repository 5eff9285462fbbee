"""From Python's own syntax tree to ours."""

import ast
from itertools import accumulate

from grader.syntax.tree import Kind, Node

_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.MatMult: "@",
    ast.BitXor: "^",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.USub: "-",
    ast.UAdd: "+",
}
_KINDS: dict[type, Kind] = {
    ast.Compare: "compare",
    ast.Call: "call",
    ast.Subscript: "index",
    ast.Tuple: "tuple",
    ast.List: "tuple",
    ast.Assign: "assign",
    ast.NamedExpr: "assign",
    ast.Return: "return",
    ast.Raise: "guard",
    ast.Assert: "guard",
}


class Converter:
    def __init__(self, text: str, lines: list[str]) -> None:
        """`lines` are those that were parsed. They match `text` wherever a mend kept the line's length."""
        self.lines, self.starts = lines, [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def __call__(self, node: ast.AST) -> Node:
        start, end = self._span(node)
        match node:
            case ast.Name():
                return Node("name", start, end, node.id)
            case ast.Constant(value=bool()):
                return Node("other", start, end)
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                return Node("number", start, end, repr(number))
            case ast.Constant(value=str() as text):
                return Node("string", start, end, text)
            case ast.BinOp():
                return Node("binary", start, end, _OPERATORS.get(type(node.op), "?"), self._all(node.left, node.right))
            case ast.UnaryOp():
                return Node("unary", start, end, _OPERATORS.get(type(node.op), "?"), [self(node.operand)])
            case ast.Attribute():
                return Node("attribute", start, end, node.attr, [self(node.value)])
            case ast.keyword():
                return Node("keyword", start, end, node.arg or "", [self(node.value)])
            case ast.IfExp():
                return Node("conditional", start, end, "", self._all(node.test, node.body, node.orelse))
            case ast.Expr():
                return self(node.value)
            case ast.AugAssign():
                return Node(
                    "assign", start, end, _OPERATORS.get(type(node.op), "?"), self._all(node.target, node.value)
                )
            case ast.AnnAssign(value=ast.expr() as value):
                return Node("assign", start, end, "", self._all(node.target, value))
            case ast.If():
                return Node("if", start, end, "", [self(node.test), *self._blocks(node.body, node.orelse)])
            case ast.While():
                return Node("loop", start, end, "while", [self(node.test), *self._blocks(node.body, node.orelse)])
            case ast.For():
                return Node("loop", start, end, "for", [self._binding(node), *self._blocks(node.body, node.orelse)])
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                first = min([start, *(self._span(each)[0] - 1 for each in node.decorator_list)])
                head = self._all(*node.decorator_list, *_defaults(node.args))
                return Node("function", first, end, node.name, head + self._blocks(node.body), _parameters(node.args))
            case ast.Lambda():
                return Node(
                    "function", start, end, "", self._all(*_defaults(node.args), node.body), _parameters(node.args)
                )
            case ast.ClassDef():
                first = min([start, *(self._span(each)[0] - 1 for each in node.decorator_list)])
                head = self._all(*node.decorator_list, *node.bases)
                return Node("class", first, end, node.name, head + self._blocks(node.body))
            case ast.Import() | ast.ImportFrom():
                names = tuple((alias.asname or alias.name).partition(".")[0] for alias in node.names)
                origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                return Node("import", start, end, origin + node.names[0].name, [], names)
            case ast.ExceptHandler(name=str() as name):
                bound = Node(
                    "assign", start, start, "as", [Node("name", start, start, name), Node("other", start, start)]
                )
                return Node("other", start, end, "", [bound, *self._inside(node)])
            case ast.Delete():
                return Node("assign", start, end, "del", [*self._all(*node.targets), Node("other", end, end)])
        return Node(_KINDS.get(type(node), "other"), start, end, "", self._inside(node))

    def _all(self, *nodes: ast.AST) -> list[Node]:
        return [self(node) for node in nodes]

    def _inside(self, node: ast.AST) -> list[Node]:
        found = []
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.comprehension):
                found += [self._binding(child), *self._all(*child.ifs)]
            elif isinstance(child, ast.withitem) and child.optional_vars:
                target, value = self._all(child.optional_vars, child.context_expr)
                found.append(Node("assign", value.start, target.end, "as", [target, value]))
            elif hasattr(child, "lineno"):
                found.append(self(child))
            elif child._fields:
                found += self._inside(child)
        return found

    def _binding(self, loop: ast.For | ast.comprehension) -> Node:
        children = self._all(loop.target, loop.iter)
        return Node("assign", children[0].start, children[1].end, "in", children)

    def _blocks(self, *bodies: list[ast.stmt]) -> list[Node]:
        converted = [self._all(*body) for body in bodies if body]
        return [Node("block", body[0].start, body[-1].end, "", body) for body in converted]

    def _span(self, node: ast.AST) -> tuple[int, int]:
        place = vars(node)
        return self._offset(place["lineno"], place["col_offset"]), self._offset(
            place["end_lineno"], place["end_col_offset"]
        )

    def _offset(self, number: int, column: int) -> int:
        line = self.lines[number - 1]
        if not line.isascii():  # Python counts columns in bytes.
            column = len(line.encode(errors="replace")[:column].decode(errors="ignore"))
        return min(self.starts[number - 1] + column, self.starts[number] - 1)


def _parameters(arguments: ast.arguments) -> tuple[str, ...]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return tuple(argument.arg for argument in every if argument)


def _defaults(arguments: ast.arguments) -> list[ast.expr]:
    return [value for value in (*arguments.defaults, *arguments.kw_defaults) if value]
