// Package bulk measures what goes into a stored record. A count alone does not bound one, since names can be long.
package bulk

import "encoding/json"

// Record is the most bytes that a record's lists may take. Firestore refuses a document of over 1 MiB.
const Record = 800_000

// Of is the length of a value's JSON.
func Of[V any](value V) int {
	data, _ := json.Marshal(value) // What is stored always has a JSON form.
	return len(data)
}

// First returns as many of a list's first items as fit in both a count and a number of bytes.
func First[List ~[]V, V any](list List, count, bytes int) List {
	list = list[:min(len(list), count)]
	// No item is near that long, which spares most lists the measuring.
	const longestItem = 10_000
	if len(list)*longestItem <= bytes {
		return list
	}
	for i := range list {
		if bytes -= Of(list[i]) + len(","); bytes < 0 {
			return list[:i]
		}
	}
	return list
}
