package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// longestTrace bounds the span of a trace, and each job, in seconds.
const longestTrace = 31 * 24 * 3600

// traceWorkload reads a file of arrival_s,duration_s rows.
func traceWorkload(path string) (workload, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return workload{}, err
	}
	jobs, err := parseTrace(string(text))
	if err != nil {
		return workload{}, fmt.Errorf("%s: %w", path, err)
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return workload{name: name, jobs: func(*rand.Rand) []job { return jobs }}, nil
}

// parseTrace accepts rows in any order, with or without the header. Time starts at the earliest.
func parseTrace(text string) ([]job, error) {
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	reader.FieldsPerRecord = 2
	var jobs []job
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("want arrival_s,duration_s rows: %w", err)
		}
		if len(jobs) == 0 && strings.TrimSpace(row[0]) == "arrival_s" {
			continue
		}
		arrival, arrivalErr := strconv.ParseFloat(strings.TrimSpace(row[0]), 64)
		duration, durationErr := strconv.ParseFloat(strings.TrimSpace(row[1]), 64)
		valid := arrival >= 0 && arrival < 1<<33 && duration >= 0 && duration <= longestTrace
		if arrivalErr != nil || durationErr != nil || !valid {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: want arrival_s,duration_s in seconds, got %q", line, strings.Join(row, ","))
		}
		jobs = append(jobs, job{arrival: seconds(arrival), duration: seconds(duration)})
	}
	if len(jobs) == 0 {
		return nil, errors.New("the trace has no jobs")
	}
	jobs = merge(jobs)
	origin := jobs[0].arrival
	if jobs[len(jobs)-1].arrival-origin > seconds(longestTrace) {
		return nil, errors.New("the trace spans more than 31 days: is arrival_s in seconds?")
	}
	for i := range jobs {
		jobs[i].arrival -= origin
	}
	return jobs, nil
}
