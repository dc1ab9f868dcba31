package importer_test

import "testing"

func TestScheduleEntries(t *testing.T) {
	jobs := deployment("jobs", "command: [sidekiq, -q, low, -q, default], env: [{name: TZ, value: Europe/Paris}, {name: RAILS_ENV, value: production}]")
	for entry, c := range map[string]struct{ field, want, note string }{
		`{cron: "0 4 * * *"}`: {"", `{class: Digest, queue: default, queueRef: {name: jobs}, schedule: "0 4 * * *", timeZone: Europe/Paris,
			suspend: true, startingDeadlineSeconds: 60}`, "name no list"},
		`{cron: "0 4 * * * Asia/Tokyo", class: Other}`:             {".timeZone", "null", "each job would run twice"},
		`{cron: every day at 4am}`:                                 {".schedule", "0 4 * * *", "read in Europe/Paris"},
		`{cron: "<%= Random.rand(0..59) %> <%= rand(6) %> * * *"}`: {".schedule", "0~59 0~5 * * *", ""},
		`{every: [1d, first_in: 2m]}`:                              {".schedule", "'@every 24h'", "first_in is left out"},
		`{interval: 90 minutes}`:                                   {".schedule", "'@every 1h30m'", ""},
		`{every: 10m, args: {kind: daily, all: yes, n: 1}}`:        {".args", "[{kind: daily, all: true, 'n': 1}]", ""},
		`{every: 10m, args: [1, "no", null, 2020-01-02]}`:          {".args", "[1, 'no', null, '2020-01-02']", ""},
		`{every: 10m, args: '[1, "a"]', retry: false}`:             {".args", "[1, a]", "Its retry is left out"},
		`{every: 10m, args: [0.5, {rate: 2.0}]}`:                   {".args", "[0.5, {rate: 2}]", "2.0 as an integer"},
		`{every: 10m, args: word, queue: low}`:                     {".args", "[word]", ""},
		`{every: 10m, queue: other}`:                               {"", "null", "schedule.yml:2: Digest: It is left out: no Queue takes from its list"},
		`{every: 10m, rails_env: "staging, test"}`:                 {"", "null", "only in staging"},
		`{every: 10m, enabled: false}`:                             {"", "null", "disabled"},
		`{every: 5m, class: send digest}`:                          {"", "null", "not the name of a class"},
		`{every: often}`:                                           {"", "null", "no duration"},
		`{at: "3001/01/01"}`:                                       {"", "null", "runs once"},
		`{cron: "61 * * * *"}`:                                     {"", "null", "schedule.yml:2: Digest: It is left out"},
		`{cron: "<%= Settings.cron %>"}`:                           {"", "null", "only Ruby can work out its cron"},
	} {
		t.Run(entry, func(t *testing.T) {
			out := run(t, files{"jobs.yaml": jobs, "schedule.yml": "# Daily\nDigest: " + entry})
			out.has("1.spec"+c.field, c.want)
			out.says(c.note)
		})
	}
}

func TestSchedulesOfEveryShape(t *testing.T) {
	jobs := deployment("a", "command: [sidekiq, -q, a]") + deployment("b", "command: [sidekiq, -q, b]")
	const entry = "{cron: '@daily', class: Tick, queue: b}"
	for _, c := range []struct{ name, text string }{
		{"sidekiq.yml", ":scheduler:\n  :listened_queues_only: true\n  :schedule:\n    tick: " + entry},
		{"sidekiq.yml", "production:\n  :schedule:\n    tick: " + entry},
		{"sidekiq_scheduler.yml", ":schedule:\n  tick: " + entry},
		{"schedule.yml", "- {name: Tick!, cron: '@daily', klass: Tick, queue: b}"},
		{"resque_schedule.yml", "staging:\n  other: " + entry + "\nproduction:\n  tick: " + entry},
	} {
		run(t, files{"jobs.yaml": jobs, c.name: c.text}).has("#.metadata.name", "[a, b, b-tick]")
	}
	run(t, files{"jobs.yaml": jobs, "schedule.yml": "a_b: " + entry + "\nA.B: " + entry + "\n毎日: " + entry}).has("#.metadata.name", "[a, b, b-a-b, b-a-b-2, b-tick]")
}
