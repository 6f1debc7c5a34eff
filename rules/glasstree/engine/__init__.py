"""Find exact splits and grow trees. docs/engine.md says what a tree means. A cut is found like this:

1. Each number is put once into one of 240 bins, by quantile.
2. A node's rows are summed into the bins, in exact integers. The larger of two siblings is its parent less the smaller.
3. The edges between bins are scored. The best is a gain that can be reached.
4. Adding rows to a side never lowers its total impurity, so a bin's edges bound every cut inside it.
5. Only bins whose bound reaches the best edge or category set are sorted and scanned.

NumPy calls cost more than small nodes do, so all the nodes of a level are searched together.
"""
