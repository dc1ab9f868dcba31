package store

import (
	"cmp"
	"strconv"
	"strings"
)

// A tag names a job in an in-flight record: "<place in its exchange> <exchange number> <list>".
// exchange.lua writes the same.

// ListOfTag returns the list from which a job in flight was taken.
func ListOfTag(tag string) string {
	_, _, list := splitTag(tag)
	return list
}

// CompareTags orders one worker's jobs as they were taken.
func CompareTags(a, b string) int {
	placeA, exchangeA, _ := splitTag(a)
	placeB, exchangeB, _ := splitTag(b)
	return cmp.Or(cmp.Compare(exchangeA, exchangeB), cmp.Compare(placeA, placeB))
}

func splitTag(tag string) (place, exchange int, list string) {
	first, rest, _ := strings.Cut(tag, " ")
	second, list, _ := strings.Cut(rest, " ")
	place, _ = strconv.Atoi(first)
	exchange, _ = strconv.Atoi(second)
	return place, exchange, list
}
