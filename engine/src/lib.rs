//! A thread-per-core cache and storage engine.
