//! Agent programs as values: the operations, and the types that they exchange.
