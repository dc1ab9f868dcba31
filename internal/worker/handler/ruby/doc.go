// Package ruby runs Sidekiq, ActiveJob and Resque classes in resident Ruby
// processes, the runners, whose source is in the runner directory. Jobs go to a
// runner as soon as they are submitted, and wait there for a thread.
//
// # Protocol
//
// The runner has three pipes of its own, so that jobs may print what they like.
// Descriptor 3 carries boot.rb, the settings, and then commands. A command is a
// verb, a job's id or 0, and a text. A zero byte, which JSON cannot hold, ends each.
//
//	list      0   name      the list of the jobs that follow
//	deadline  0   micros    the jobs that follow must start before this, on CLOCK_MONOTONIC
//	outlook   0   JSON      what the policy says of their retries: see retry.Outlook
//	run       id  payload   run the job when a thread is free
//	error     0   JSON      the class and message for the next "hooks"
//	hooks     id  payload   the job has failed already: run only its hooks, when a thread is free
//	verdict   id  action,exhausted,payload   the answer to a failure that asked
//	recall    0             give back every job that has not started
//	timeout   id  message   recall, and raise Drover::Timeout in the job
//	cancel    id  message   recall, and raise Drover::Cancelled in the job, unless it has already ended or failed
//	quiet     0   why       recall, and start no more jobs; why is "shutdown" if the worker is to exit
//	dump      0             log what each thread is doing
//	stop      0             recall, interrupt the running jobs, and exit
//
// Descriptor 4 is the journal, with a line for each event.
//
//	ready 0 JSON             jobs can run; the JSON has the app's own settings, and its process
//	started id thread        written before any of the job's code runs
//	part id text             the next piece of a bare job's completed payload; see bare.rb
//	completed id             those pieces are the job's payload from now on
//	failure id JSON          see failureReport; a later one replaces it, and a forecast counts for nothing
//	overdue id               the runner has heard "timeout", or is acting on "cancel"
//	again id                 the job is in a batch, and the app has enqueued it anew; see copies.rb
//	succeeded, failed, yielded, interrupted or returned id micros
//	                         the job has ended; a returned one never reached the app
//	rescued id micros JSON   the job has ended, and the app dealt with this failure itself
//	quiet 0                  the runner starts no more jobs
//	recycle 0 seconds        it asks to be replaced, and for its jobs to have this long
//	terminating 0            it has had TERM or INT, and will exit after its running jobs
//	exiting 0                its main thread has ended, and Ruby is about to kill the others
//
// For Examine, the only line is "report" and an examine.Report in JSON, and the runner then exits.
//
// Nobody waits on the journal. The worker reads it on a timer, and when a byte
// arrives on descriptor 5, the wake-up pipe.
//
// # Forking
//
// With handler.ruby.processes, the process that boots the app is a parent, and runs no job.
// Its descriptor 3 is a socket. After the settings, each byte on it carries the three pipes
// of a new runner, and asks for a fork. The parent's journal has three events.
//
//	ready pid                the app has loaded
//	forked 0 pid             the answer to the oldest request, with an error's message if there is no pid
//	exited pid status        that fork has ended
//
// The worker talks to each runner directly, and decides when one starts and stops.
//
// # Taking back a job
//
// The worker returns a job only when it is certain not to run: the runner has
// given it back, has exited, or has missed its deadline. The runner writes
// "started", then reads the clock, and skips a job that is late. The worker reads
// the clock, then the journal. So a late job with no "started" in the journal will
// never run, and the worker need not wait for a runner that cannot answer.
package ruby
