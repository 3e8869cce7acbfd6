"""What makes a plan fast. No chapter teaches it, and none of it changes what a graph means.

expansions   spell big ops as small ones, which can share their work
winograd     find a wide convolution's gradients with fewer multiplications
shards       cut the batch into shards, for `threads` and for the cache
schedule     put the nodes in an order
lower        write down the NumPy calls of each node, from `kernels` and `convolution`
"""
