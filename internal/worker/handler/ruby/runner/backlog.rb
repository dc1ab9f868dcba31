# frozen_string_literal: true

module Drover
  # Backlog holds the jobs that have arrived and not started. Array#shift is atomic
  # in MRI, so each job is either taken by one thread or handed back, never both.
  class Backlog
    def initialize(journal)
      @journal = journal
      @jobs = []
      @alarms = Thread::Queue.new
      @waking = false
    end

    def add(jobs)
      @jobs.concat(jobs)
      closed? ? recall : wake_one
    end

    # Waits for a job and records its start. Returns nil once closed.
    def take
      until (job = @jobs.shift)
        @journal.write(nil, 0)
        return unless @alarms.pop

        @waking = false
      end
      wake_one
      start(job)
    end

    def start(job)
      Thread.current.thread_variable_set(:drover_job, job)
      @journal.write("started #{job.id}\n", @jobs.size)
      job.started = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)
      job
    end

    def finish(job)
      Thread.current.thread_variable_set(:drover_job, nil)
      took = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond) - job.started
      @journal.hold("#{job.outcome || "returned"} #{job.id} #{took}\n")
      @journal.write(nil, 0) if @jobs.empty?
    end

    def recall
      @journal.announce(@jobs.shift(@jobs.size).map { |job| "returned #{job.id} 0\n" }.join)
    end

    def close
      @alarms.close
      recall
    end

    def closed?
      @alarms.closed?
    end

    # The threads that are running a job, with their jobs.
    def running
      Thread.list.map { |thread| [thread, thread.thread_variable_get(:drover_job)] }.select(&:last)
    end

    private

    # Each thread wakes the next, which gets to run only if the first one blocks.
    # Waking them all would cost more than a batch of short jobs does.
    def wake_one
      return if @waking || @jobs.empty?

      @waking = true
      @alarms << true
    rescue ClosedQueueError
      recall
    end
  end
end
