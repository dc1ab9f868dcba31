package format

import (
	"regexp"
	"strings"
	"time"
)

func resqueTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05-07:00") }

// resqueTimeLayouts are how PHP, old PHP, Ruby and Node write a time, once its zone is an offset.
var resqueTimeLayouts = []string{
	time.RFC3339, "Mon Jan 02 15:04:05 -0700 2006", "2006/01/02 15:04:05 -0700", "Mon Jan 02 2006 15:04:05 GMT-0700",
}

// zoneName finds what old PHP and Ruby write after the clock: a name such as CET, or whole hours such as -03.
var zoneName = regexp.MustCompile(`:\d\d ([A-Za-z]+|[+-]\d\d)(?: |$)`)

// zoneOffsets has the names that the tz database uses today, with the likeliest meaning first.
// Package time reads every name but the local zone's as UTC.
var zoneOffsets = map[string]string{
	"UTC": "+0000", "GMT": "+0000", "WET": "+0000", "WEST": "+0100", "BST": "+0100", "CET": "+0100", "CEST": "+0200",
	"MET": "+0100", "MEST": "+0200", "EET": "+0200", "EEST": "+0300", "MSK": "+0300",
	"WAT": "+0100", "CAT": "+0200", "SAST": "+0200", "EAT": "+0300",
	"IST": "+0530 +0200 +0100", "IDT": "+0300", "PKT": "+0500", "WIB": "+0700", "WITA": "+0800", "WIT": "+0900",
	"HKT": "+0800", "JST": "+0900", "KST": "+0900", "ChST": "+1000", "SST": "-1100",
	"AWST": "+0800", "ACST": "+0930", "ACDT": "+1030", "AEST": "+1000", "AEDT": "+1100", "NZST": "+1200", "NZDT": "+1300",
	"NST": "-0330", "NDT": "-0230", "AST": "-0400", "ADT": "-0300", "EST": "-0500", "EDT": "-0400",
	"CST": "-0600 +0800", "CDT": "-0500", "MST": "-0700", "MDT": "-0600", "PST": "-0800 +0800", "PDT": "-0700",
	"AKST": "-0900", "AKDT": "-0800", "HST": "-1000", "HDT": "-0900",
}

// clockSlack is how far a stock worker's clock may be ahead of ours.
const clockSlack = 5 * time.Minute

// readResqueTime reads a time that has passed. It returns zero if the layout or the zone is not known.
func readResqueTime(text string) (at time.Time) {
	text, _, _ = strings.Cut(text, " (") // Node adds the zone's name.
	zone := zoneName.FindStringSubmatch(text)
	if zone == nil {
		return parseResqueTime(text)
	}
	now := time.Now()
	for _, offset := range offsetsOf(zone[1], now) {
		at = parseResqueTime(strings.Replace(text, zone[1], offset, 1))
		if at.Sub(now) < clockSlack {
			break
		}
	}
	return at
}

// offsetsOf returns what a zone's name may mean, the likeliest first.
func offsetsOf(zone string, now time.Time) []string {
	switch {
	case strings.ContainsAny(zone, "+-"):
		return []string{zone + "00"}
	case zone == now.Format("MST"):
		return []string{now.Format("-0700")}
	default:
		return strings.Fields(zoneOffsets[zone])
	}
}

func parseResqueTime(text string) time.Time {
	for _, layout := range resqueTimeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at
		}
	}
	return time.Time{}
}
