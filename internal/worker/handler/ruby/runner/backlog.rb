# frozen_string_literal: true

module Drover
  # Backlog holds the jobs that have arrived and not started. Array#shift is atomic
  # in MRI, so each job is either taken by one thread or handed back, never both.
  class Backlog
    def initialize(journal)
      @journal = journal
      @jobs = []
      @by_thread = {}.compare_by_identity
      @alarms = Thread::Queue.new
      @waking = false
    end

    def add(jobs)
      @jobs.concat(jobs)
      closed? ? recall : wake_one
    end

    # Waits for a job and records its start. Returns nil once closed.
    def take
      while (job = next_job)
        thread = Thread.current
        @by_thread[thread] = job
        wake_one unless @waking
        @journal.write("started #{job.id} #{thread[:sidekiq_tid]}\n", @jobs.size)
        # The clock is read after the write, or the worker could return a job that then runs.
        job.started = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)
        break if job.started < job.deadline

        job.requeue
      end
      job
    rescue Exception # Raised by another thread.
      release_thread
      raise
    end

    def finish(job)
      @journal.defer(job.end_line(Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond) - job.started))
      @by_thread[Thread.current] = nil
      @journal.write(nil, 0) if @jobs.empty?
    end

    # A thread that is cut off at any point leaves neither its job nor its turn to wake another.
    def release_thread
      finish(current) if current
      @by_thread.delete(Thread.current)
      @journal.write(nil, 0)
      @waking = false
      wake_one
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

    # The job of the calling thread, if any.
    def current
      @by_thread[Thread.current]
    end

    # The threads that are running a job, with their jobs.
    def running
      @by_thread.to_a.select(&:last)
    end

    private

    def next_job
      until (job = @jobs.shift)
        @journal.write(nil, 0)
        return unless @alarms.pop

        @waking = false
      end
      job
    end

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
