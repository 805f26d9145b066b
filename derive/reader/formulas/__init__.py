"""One formula: the parser, and a module for each kind of construct."""
