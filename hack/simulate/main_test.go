package main

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATraceGivesATableAndAChart(t *testing.T) {
	dir := t.TempDir()
	trace, svg := filepath.Join(dir, "a<b.csv"), filepath.Join(dir, "chart.svg")
	require.NoError(t, os.WriteFile(trace, []byte("arrival_s,duration_s\n"+strings.Repeat("3,1.5\n", 300)), 0o600))
	var out strings.Builder
	require.NoError(t, run([]string{"--trace", trace, "--svg", svg}, &out))
	assert.Contains(t, out.String(), "| a<b |")
	assert.NotContains(t, out.String(), "steady")

	text, err := os.ReadFile(svg)
	require.NoError(t, err)
	var drawing struct {
		Lines []struct{} `xml:"g>polyline"`
	}
	require.NoError(t, xml.Unmarshal(text, &drawing))
	assert.Len(t, drawing.Lines, 4)
}

func TestTracesAsPeopleSaveThem(t *testing.T) {
	want := []job{{duration: time.Second}, {arrival: 2500 * time.Millisecond, duration: 3 * time.Second}}
	for _, text := range []string{
		"arrival_s,duration_s\n0,1\n2.5,3\n",
		"\ufeffarrival_s, duration_s\r\n0, 1\r\n\r\n\"2.5\",3",
		"2.5,3\n0,1\n",
		"1700000000,1\n1700000002.5,3\n",
	} {
		got, err := parseTrace(text)
		require.NoError(t, err, text)
		assert.InDelta(t, want[1].arrival, got[1].arrival, 1000, text)
		got[1].arrival = want[1].arrival
		assert.Equal(t, want, got, text)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "no jobs", "0,1\n1,soon\n": "line 2", "0,-1\n": "line 1", "NaN,1\n": "line 1", "0;1\n": "arrival_s,duration_s", "0,1\n1e9,1\n": "31 days",
	} {
		_, err := parseTrace(text)
		assert.ErrorContains(t, err, want)
	}
	assert.ErrorContains(t, run([]string{"--workloads", "calm"}, io.Discard), "steady")
	assert.ErrorContains(t, run([]string{"--min", "99"}, io.Discard), "--max")
}
