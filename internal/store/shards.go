package store

import (
	"hash/crc32"
	"strconv"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// shards is how many ways a crowded index value is split. Firestore takes about 500 writes a second
// where the time rises under one value. It may grow, but never shrink, and must fit one query with the plain value.
const shards = 16

// shard returns the part of an index value under which a record goes. A record without an end keeps
// the plain value: its time does not rise, and releases without shards find it there.
func shard(value, key string, until time.Time) string {
	if until.Equal(projection.Forever) {
		return value
	}
	return shardName(value, int(crc32.ChecksumIEEE([]byte(key))%shards))
}

// withShards returns all that a query for an index value must ask for. Earlier releases wrote only the plain value.
func withShards(value string) []string {
	values := []string{value}
	for n := range shards {
		values = append(values, shardName(value, n))
	}
	return values
}

func shardName(value string, n int) string { return value + "#" + strconv.Itoa(n) }

// isCrowded reports whether any number of a cluster's Pods may end under an index value at once.
func isCrowded(index projection.PodIndex, value string) bool {
	return index == projection.ByCluster || index == projection.ByNode && value == projection.Unbound
}

// podValue is what a Pod is stored under in an index.
func podValue(pod *projection.Pod, index projection.PodIndex, value string, until time.Time) string {
	if isCrowded(index, value) {
		return shard(value, pod.UID, until)
	}
	return value
}

// podValues is what a query for Pods asks for.
func podValues(query projection.PodQuery) []string {
	prefix := scope(query.Cluster)
	values := make([]string, 0, len(query.Values))
	for _, value := range query.Values {
		if isCrowded(query.Index, value) {
			values = append(values, withShards(prefix+value)...)
		} else {
			values = append(values, prefix+value)
		}
	}
	return values
}
