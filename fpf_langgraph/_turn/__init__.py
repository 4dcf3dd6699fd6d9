"""One model turn, from proposed calls to their answers. The node and the middleware both use it."""
