package cli

import "testing"

func TestDoctorFindsRulesThatMissTheirJobs(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, appQueue("default", rubyHandler, `limits: {rules: [{classes: [Ledgr, "Shop*"], concurrency: 1}, `+
		`{classes: [Ledger], key: args.1, concurrency: 1}, {classes: [Ledger], key: args.0.id, concurrency: 2}]}`))
	u.save("app.rb", tickJob+`class Ledger; include Sidekiq::Job; def perform(account) = nil; end`)
	waitingJob(t, redis, "", "default")
	u.doctor(nil, "Differs default: rule 1 names the class Ledgr, which does not exist", "Differs default: rule 2 has the key args.1, and Ledger takes 1 argument")
}
