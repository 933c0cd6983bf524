//! The commands that are timed, by family. Writes leave the data the size that it was.

use super::cases::{Case, Family, Reach, Store};
use super::collections;

const fn point(template: &'static str) -> Case {
    Case { template, reach: Reach::Point, label: None }
}

const fn whole(template: &'static str) -> Case {
    Case { reach: Reach::Whole, ..point(template) }
}

const fn algebra(template: &'static str) -> Case {
    Case { reach: Reach::Algebra, ..point(template) }
}

pub const FAMILIES: [&Family; 11] = [
    &STRINGS,
    &KEYS,
    &HASHES,
    &LISTS,
    &SETS,
    &SORTED_SETS,
    &STREAMS,
    &BITMAPS,
    &HYPERLOGLOG,
    &GEO,
    &PUBSUB,
];

pub const STRINGS: Family = Family {
    name: "strings",
    store: Store::Strings,
    common: &[
        point("GET key:{key} => value"),
        point("SET key:{key} {value} => ok"),
        point("MGET[ key:{key}] => array"),
        point("MSET[ key:{key} {value}] => ok"),
        point("INCR count:{random:4} => integer"),
    ],
    others: &[
        point("SET key:{key} {value} EX 3600 => ok").called("SET EX"),
        point("SET lock:{element} {value} NX PX 30000 => ok ; DEL lock:{same-element} => integer")
            .called("SET NX+DEL"),
        point("SETNX key:{key} {value} => integer"),
        point("GETSET key:{key} {value} => value"),
        point("GETEX key:{key} EX 3600 => value"),
        point("SET tmp:{element} {value} => ok ; GETDEL tmp:{same-element} => string"),
        point("SET key:{key} {value} => ok ; APPEND key:{same-key} {value} => integer"),
        point("STRLEN key:{key} => integer"),
        point("GETRANGE key:{key} 2 -3 => string"),
        point("SETRANGE key:{key} 4 {random:4} => integer"),
        point("DECRBY count:{random:4} 1{random:2} => integer"),
        point("INCRBYFLOAT count:{random:4} 0.{random:2} => string"),
    ],
};

pub const KEYS: Family = Family {
    name: "keys",
    store: Store::Strings,
    common: &[
        point("EXISTS key:{key} => integer"),
        point("DEL key:{key} => integer ; SETEX key:{same-key} 3600 {value} => ok"),
        point("EXPIRE key:{key} 3600 => integer"),
        point("TTL key:{key} => integer"),
    ],
    others: &[
        point("UNLINK key:{key} => integer ; SET key:{same-key} {value} => ok"),
        point("PEXPIRE key:{key} 3600000 => integer ; PERSIST key:{same-key} => integer"),
        point("TYPE key:{key}"),
        point("TOUCH key:{key} => integer"),
        point("SET tmp:{element} {value} => ok ; RENAME tmp:{same-element} key:{key} => ok"),
        point("COPY key:{key} copy:{random:4} REPLACE => integer"),
        point("DUMP key:{key} => string"),
        point("RANDOMKEY => string"),
        point("SCAN 0 => array"),
        point("SCAN 0 MATCH *7 COUNT 100 => array").called("SCAN MATCH"),
        point("DBSIZE => integer"),
        point("PING"),
    ],
};

pub const HASHES: Family = Family {
    name: "hashes",
    store: Store::Collections(collections::HASH),
    common: &[
        whole("HGETALL c:{key} => array"),
        point("HGET c:{key} item{element} => string"),
        point("HMGET c:{key} item{element} item{element} item{element} => array"),
        point("HSET c:{key} item{element} {value} => integer"),
        point(
            "HDEL c:{key} item{element} => integer ; HSET c:{same-key} item{same-element} {value}",
        ),
        point("HINCRBY c:{key} count 1 => integer"),
    ],
    others: &[
        point("HEXISTS c:{key} item{element} => integer"),
        point("HLEN c:{key} => integer"),
        point("HSETNX c:{key} item{element} {value} => integer"),
        point("HINCRBYFLOAT c:{key} sum 0.{random:2} => string"),
        point("HRANDFIELD c:{key} => string"),
        point("HEXPIRE c:{key} 3600 FIELDS 1 item{element} => array"),
        whole("HKEYS c:{key} => array"),
        whole("HVALS c:{key} => array"),
        point("HSCAN c:{key} 0 => array"),
    ],
};

pub const LISTS: Family = Family {
    name: "lists",
    store: Store::Collections(collections::LIST),
    common: &[
        point("LPUSH c:{key} {value} => integer ; RPOP c:{same-key} => string"),
        point("LRANGE c:{key} 0 9 => array"),
        point("LINDEX c:{key} {middle} => string"),
        point("LMOVE c:{key} c:{same-key} LEFT RIGHT => string"),
    ],
    others: &[
        point("RPUSH c:{key} {value} => integer ; LPOP c:{same-key} => string"),
        point("RPUSH c:{key} {value} => integer ; BLPOP c:{same-key} 1 => array"),
        point("RPUSH c:{key}[ {value}] => integer ; LMPOP 1 c:{same-key} LEFT COUNT 10 => array"),
        point("LPUSH c:{key} {value} => integer ; LTRIM c:{same-key} 0 {size} => ok"),
        point("LLEN c:{key} => integer"),
        point("LSET c:{key} {middle} {value} => ok"),
        whole("LRANGE c:{key} 0 -1 => array").called("LRANGE of all"),
        whole("RPUSH c:{key} mark => integer ; LREM c:{same-key} 1 mark => integer"),
        whole("LINSERT c:{key} BEFORE absent {value} => integer"),
        whole("LPOS c:{key} absent COUNT 0"),
        algebra("SORT c:{key} ALPHA => array"),
    ],
};

pub const SETS: Family = Family {
    name: "sets",
    store: Store::Collections(collections::SET),
    common: &[
        whole("SMEMBERS c:{key} => array"),
        point("SISMEMBER c:{key} item{element} => integer"),
        point("SRANDMEMBER c:{key} => string"),
        point(
            "SREM c:{key} item{element} => integer ; SADD c:{same-key} item{same-element} => integer",
        ),
    ],
    others: &[
        point("SADD c:{key} item{element} => integer"),
        point("SCARD c:{key} => integer"),
        point("SMISMEMBER c:{key}[ item{element}] => array"),
        point("SADD c:{key} next{random} => integer ; SPOP c:{same-key} => string"),
        point(
            "SMOVE c:{key} d:{same-key} item{element} ; SMOVE d:{same-key} c:{same-key} item{same-element}",
        ),
        point("SSCAN c:{key} 0 => array"),
        algebra("SINTER c:{key} c:{key}"),
        algebra("SUNION c:{key} c:{key} => array"),
        algebra("SDIFF c:{key} c:{key}"),
        algebra("SINTERCARD 2 c:{key} c:{key} => integer"),
        algebra("SINTERSTORE d:{random:2} c:{key} c:{key} => integer"),
        algebra("SUNIONSTORE d:{random:2} c:{key} c:{key} => integer"),
    ],
};

pub const SORTED_SETS: Family = Family {
    name: "sorted-sets",
    store: Store::Collections(collections::SORTED_SET),
    common: &[
        point("ZSCORE c:{key} item{element}"),
        point("ZRANK c:{key} item{element} => integer"),
        point("ZRANGE c:{key} 0 9 => array"),
        point("ZRANGEBYSCORE c:{key} 1{random:5} +inf LIMIT 0 10"),
        point("ZADD c:{key} 1{random:5} item{element} => integer"),
        point("ZINCRBY c:{key} 1 item{element}"),
        point(
            "ZREM c:{key} item{element} => integer ; ZADD c:{same-key} 1{random:5} item{same-element}",
        ),
    ],
    others: &[
        point("ZCARD c:{key} => integer"),
        point("ZCOUNT c:{key} 1{random:5} +inf => integer"),
        point("ZMSCORE c:{key}[ item{element}] => array"),
        point("ZREVRANK c:{key} item{element} => integer"),
        point("ZREVRANGE c:{key} 0 9 WITHSCORES => array"),
        point("ZRANDMEMBER c:{key} => string"),
        point("ZADD c:{key} 1{random:5} next{random} => integer ; ZPOPMIN c:{same-key} => array"),
        point(
            "ZADD c:{key} 1{random:2} next{random} ; ZREMRANGEBYSCORE c:{same-key} 0 999 => integer",
        ),
        point(
            "ZADD c:{key} 1{random:5} next{random} ; ZREMRANGEBYRANK c:{same-key} 0 0 => integer",
        ),
        point("ZSCAN c:{key} 0 => array"),
        algebra("ZUNIONSTORE d:{random:2} 2 c:{key} c:{key} => integer"),
        algebra("ZINTERSTORE d:{random:2} 2 c:{key} c:{key} => integer"),
    ],
};

pub const STREAMS: Family = Family {
    name: "streams",
    store: Store::Collections(collections::STREAM),
    common: &[
        point("XRANGE c:{key} - + COUNT 10 => array"),
        point(
            "XADD c:{key} MAXLEN {size} * field {value} => string ; \
             XREADGROUP GROUP group reader COUNT 1 NOACK STREAMS c:{same-key} > => array",
        ),
        point("XADD c:{key} MAXLEN {size} * field {value} => string"),
    ],
    others: &[
        point("XLEN c:{key} => integer"),
        point("XREVRANGE c:{key} + - COUNT 10 => array"),
        point("XREAD COUNT 10 STREAMS c:{key} 0 => array"),
        point(
            "XADD c:{key} * field {value} => string ; XTRIM c:{same-key} MAXLEN ~ {size} => integer",
        ),
    ],
};

pub const BITMAPS: Family = Family {
    name: "bitmaps",
    store: Store::Collections(collections::BITMAP),
    common: &[
        point("GETBIT c:{key} {bit} => integer"),
        point("SETBIT c:{key} {bit} 0 => integer"),
        point("BITCOUNT c:{key} => integer"),
        point("BITFIELD c:{key} INCRBY u8 {bit} 1 => array"),
    ],
    others: &[
        point("BITPOS c:{key} 1 => integer"),
        point("BITOP XOR d:{random:2} c:{key} c:{key} => integer"),
    ],
};

pub const HYPERLOGLOG: Family = Family {
    name: "hyperloglog",
    store: Store::Collections(collections::HYPERLOGLOG),
    common: &[point("PFADD c:{key} item{element} => integer"), point("PFCOUNT c:{key} => integer")],
    others: &[algebra("PFMERGE d:{random:2} c:{key} c:{key} => ok")],
};

pub const GEO: Family = Family {
    name: "geo",
    store: Store::Collections(collections::GEO),
    common: &[
        point("GEODIST c:{key} item{element} item{element}"),
        point("GEOSEARCH c:{key} FROMMEMBER item{element} BYRADIUS 100 m => array"),
        point("GEOADD c:{key} 13.{random:6} 52.{random:6} item{element} => integer"),
    ],
    others: &[
        point("GEOPOS c:{key} item{element} => array"),
        point("GEOHASH c:{key} item{element} => array"),
    ],
};

pub const PUBSUB: Family = Family {
    name: "pubsub",
    store: Store::Subscribers,
    common: &[point("PUBLISH news {value} => integer")],
    others: &[point("PUBLISH other:{random} {value} => integer").called("PUBLISH to nobody")],
};
