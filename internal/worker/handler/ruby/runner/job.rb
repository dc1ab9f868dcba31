# frozen_string_literal: true

module Drover
  # Job is one payload in the runner's hands. To Sidekiq it is a unit of work.
  class Job
    MAX_MESSAGE = 10_000

    attr_reader :id, :queue_name, :payload, :verdicts
    # Unless something says otherwise, a job goes back to its list.
    attr_accessor :outcome, :started, :interrupted
    alias_method :job, :payload

    def initialize(id, queue_name, payload)
      @id = id
      @queue_name = queue_name
      @payload = payload
      @outcome = @started = @interrupted = @verdicts = nil
    end

    def acknowledge
      @outcome ||= "succeeded"
    end

    def requeue
      RUNNER.backlog.finish(self)
    end

    # Reports a failure, and what the job's class wishes done about it. A later report replaces it.
    def report(error, wishes)
      RUNNER.journal.write(failure_line(error, wishes), Float::INFINITY)
      @outcome = "failed"
    end

    # Reports a failure and waits for the worker's verdict.
    def ask(error, wishes)
      @verdicts ||= Thread::Queue.new
      RUNNER.await_verdict(self)
      RUNNER.journal.announce(failure_line(error, wishes.merge(ask: true)))
      @outcome = "failed"
      JSON.parse(@verdicts.pop)
    end

    private

    def failure_line(error, wishes)
      names = error.class.ancestors.take_while { |ancestor| ancestor != Object }.map(&:name).compact
      failure = {class: error.class.name || names.first, ancestors: names, message: message_of(error)}.merge!(wishes)
      failure[:backtrace] &&= failure[:backtrace].map { |line| utf8(line) }
      "failure #{@id} #{JSON.generate(failure)}\n"
    end

    def message_of(error)
      utf8(error.message.to_s[0, MAX_MESSAGE])
    rescue => e
      "(reading the message raised #{e.class})"
    end

    def utf8(text)
      String.new(text.to_s, encoding: Encoding::UTF_8).scrub
    end
  end
end
