package importer_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/encoding/unicode"
)

const sidekiqYML = `# Settings for every environment.
---
:concurrency: 2
:timeout: <%= (ENV["WAIT"] || 20).to_i %>
base: &base
  :queues:
    - [critical, 3]
    - :default
<% if ENV["REGION"] == "eu" -%>
    - <%= ENV.fetch("REGION") %>_mail
<% else -%>
    - mail
<% end -%>
production:
  <<: *base
  concurrency: <%= ENV.fetch("THREADS") { 9 } %>
  :capsules:
    single_file: {queues: [ledger], concurrency: 1}
`

func TestSidekiqYMLIsReadAsSidekiqReadsIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sidekiqYML)
	assert.NoError(t, err)
	for _, text := range []string{sidekiqYML, "\ufeff" + strings.ReplaceAll(sidekiqYML, "\n", "\r\n"), utf16} {
		out := run(t, files{"jobs.yaml": sidekiqWith("{name: RAILS_ENV, value: production}, {name: REGION, value: eu}"), "sidekiq.yml": text})
		out.has("#.spec.queues", "[[{name: critical, weight: 3}, {name: default, weight: 1}, {name: eu_mail, weight: 1}], [{name: ledger}]]")
		out.has("#.spec.worker.concurrency", "[9, 1]")
		out.has("#.metadata.name", "[jobs, jobs-single-file]")
		out.has("0.spec.worker.drainTimeout", "20s")
	}

	staging := run(t, files{"jobs.yaml": deployment("jobs", "command: [sidekiq, -e, staging, -q, a]"), "sidekiq.yml": sidekiqYML})
	staging.has("#.spec.worker.concurrency", "[2]")
	staging.has("0.spec.queues", "[{name: a}]")

	run(t, files{"jobs.yaml": sidekiqWith(""), "sidekiq.yml": sidekiqYML}).says("do not give RAILS_ENV")
}

func TestEachDeploymentReadsItsOwnFile(t *testing.T) {
	mounted := func(name, option, mount string) string {
		return deploymentWith(name, "", "volumes: [{name: v, configMap: {name: c}}], containers: [{name: app, image: shop, command: [sidekiq"+option+"], volumeMounts: [{name: v, "+mount+"}]}]")
	}
	out := run(t, files{
		"all.yaml": mounted("a", ", -C, /etc/jobs/a.yml", "mountPath: /etc/jobs") + mounted("b", "", "mountPath: /app/config/sidekiq.yml, subPath: b.yml") +
			deployment("c", "command: [sidekiq, -C, config/c.yml]") + deployment("d", "command: [sidekiq, -C, config/d.yml]") +
			object("ConfigMap", "c", `data: {a.yml: ":queues: [a]", b.yml: ":queues: [b]", schedule.yml: "Tick: {every: 5m, queue: b}"}`),
		"c.yml": ":queues: [c]", "sidekiq.yml": ":queues: [other]",
	})
	out.has("#.spec.queues.0.name", "[a, b, c, default]")
	out.has("4.spec.queueRef.name", "b")
	out.says("config/d.yml is not among the files", "sidekiq.yml: It is left out")
}

func TestWhatOnlyRubyCanRunIsNamed(t *testing.T) {
	out := run(t, files{"jobs.yaml": sidekiqWith(""), "sidekiq.yml": `:concurrency: <%= Etc.nprocessors * 2 %>
:queues:
  - a
  - <%= Socket.gethostname %>
<% Tenant.each do |tenant| %>
  - <%= tenant %>
<% end %>
:limits: {a: 1}`})
	out.has("0.spec.queues", "[{name: a}]")
	out.has("0.spec.worker.handler", "{native: {command: [sidekiq]}}")
	out.says("sidekiq.yml:5: Only Ruby can run this block", "Set worker.concurrency", "Add it to spec.queues", "sidekiq-limit_fetch")
}

func TestAMalformedFileGetsItsPathAndLine(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"sidekiq.yml", "<% if true %>\n<% end %>\n:queues:\n\t- a", `sidekiq.yml:4: .* \(line 4 is indented with a tab`},
		{"sidekiq.yml", ":queues: [a]\n:concurrency: <%= 5", `sidekiq.yml:2: the ERB tag`},
		{"sidekiq.yml", ":queues: [a]\nproduction: *base", `sidekiq.yml:2: unknown anchor`},
		{"sidekiq.yml", "a: &a\n  <<: *a", `sidekiq.yml:\d: the file is too large or too deep`},
		{"schedule.yml", "a:\n  class: A\n  cron: */5 * * * *", `schedule.yml:3: `},
		{"schedule.yml", "\na:\n  class: A\n  every: 5m\n queue: b\nb: c", `schedule.yml:5: `},
		{"more.yaml", "a: b\n" + deployment("more", "command: [sidekiq, -c, 5]"), `more.yaml:3: Deployment more: .*command`},
		{"more.yaml", deployment("more", "command: [sidekiq, --threads, '5']"), `more.yaml:1: Deployment more: .*--threads`},
		{"more.yaml", "apiVersion: v1\nmetadata:\n  name: {{ .Release.Name }}-a", `more.yaml: .*line 3 is a template`},
	} {
		_, err := try(t, files{"jobs.yaml": sidekiqWith(""), c.name: c.text})
		assert.Regexp(t, c.want, err)
	}
}
