//! The sizes at which values change form.

/// Where collections leave their packed form. Each field is the Redis option of that name.
///
/// No value stays packed past [`MAX_PACKED_BYTES`](super::MAX_PACKED_BYTES), whatever these say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most fields in a packed hash.
    pub hash_max_listpack_entries: usize,
    /// The longest name or value in a packed hash of more than 2 KiB.
    pub hash_max_listpack_value: usize,
    /// The most members in a packed set of integers.
    pub set_max_intset_entries: usize,
    /// The most members in any other packed set.
    pub set_max_listpack_entries: usize,
    /// The longest member in a packed set.
    pub set_max_listpack_value: usize,
    /// The most members in a packed sorted set.
    pub zset_max_listpack_entries: usize,
    /// The longest member in a packed sorted set.
    pub zset_max_listpack_value: usize,
    /// The most elements in a packed list; -1 to -5 mean 4 to 64 KiB.
    pub list_max_listpack_size: i64,
    /// The most entries in one node of a stream; 0 means no limit.
    pub stream_node_max_entries: usize,
    /// The most bytes in one node of a stream; 0 means no limit.
    pub stream_node_max_bytes: usize,
    /// The longest sparse HyperLogLog.
    pub hll_sparse_max_bytes: usize,
    /// The longest string.
    pub proto_max_bulk_len: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            hash_max_listpack_entries: 512,
            hash_max_listpack_value: 64,
            set_max_intset_entries: 512,
            set_max_listpack_entries: 128,
            set_max_listpack_value: 64,
            zset_max_listpack_entries: 128,
            zset_max_listpack_value: 64,
            list_max_listpack_size: -2,
            stream_node_max_entries: 100,
            stream_node_max_bytes: 4096,
            hll_sparse_max_bytes: 3000,
            proto_max_bulk_len: 512 << 20,
        }
    }
}
