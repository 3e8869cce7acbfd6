"""Answers written from the notebook alone."""


# %%
@course.exercise("squared_difference")
def squared_difference(a, b):
    gap = Node(Subtract(), (a, b))
    return Node(Multiply(), [gap] * 2)


# %%
@course.exercise("as_node")
def as_node(value):
    if not isinstance(value, Node):
        value = Constant(value)
    return value


# %%
@course.exercise("call_op")
def call_op(self, *inputs):
    nodes = []
    for item in inputs:
        nodes.append(as_node(item))
    return Node(self, nodes)


# %%
@course.exercise("node_sub")
def node_sub(self, other):
    return Node(OPERATORS["-"], [self, as_node(other)])


# %%
@course.exercise("node_rtruediv")
def node_rtruediv(self, other):
    divide = OPERATORS["/"]
    return divide(Constant(other), self)


# %%
@course.exercise("statement")
def statement(node, names):
    arguments = []
    for source in node.inputs:
        arguments.append(names[source])
    return names[node] + " = " + node.op.spell(*arguments)


# %%
@course.exercise("polynomial")
def polynomial(x, coefficients):
    total = 0
    for coefficient in coefficients:
        total = coefficient + x * total
    return total
