# The benchmark's Ruby jobs, with the gem.
require_relative "app"
require_relative "../../../ruby/lib/drover"

# Prints the seconds that it takes.
def fill_batch(jobs)
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  batch = Drover::Batch.new.on(:success, "Empty#perform")
  batch.callback_queue = "callbacks"
  batch.autoflush = 1000
  batch.jobs { jobs.times.each_slice(1000) { |some| Empty.perform_bulk(some.zip) } }
  puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end
