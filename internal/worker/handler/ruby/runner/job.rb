# frozen_string_literal: true

module Drover
  # Job is one payload in the runner's hands. To Sidekiq it is a unit of work.
  class Job
    # The worker keeps no more than these.
    MAX_MESSAGE = 10_000
    MAX_BACKTRACE = 200
    MAX_BACKTRACE_LINE = 1_000

    Verdict = Struct.new(:action, :exhausted, :payload)
    # What the Queue's policy says of the job's retries. The Go type of the same name describes it.
    Outlook = Struct.new(:limited, :retries, :binding, :varies, keyword_init: true)

    # A job with an earlier_error has failed already, and only its hooks are to run.
    attr_reader :id, :queue_name, :payload, :deadline, :outlook, :earlier_error, :verdicts
    attr_accessor :outcome, :started
    # These are for Copies. `performed` means that the job's own code has returned.
    attr_accessor :member, :copy, :performed
    attr_writer :interrupted, :cancelled
    alias_method :job, :payload

    def initialize(id, queue_name, payload, deadline, outlook, earlier_error)
      @id = id
      @queue_name = queue_name
      @payload = payload
      @deadline = deadline
      @outlook = outlook
      @earlier_error = earlier_error
      @started = 0
      @outcome = @interrupted = @cancelled = @verdicts = @rescued = @member = @copy = @performed = nil
    end

    def payload=(completed)
      @payload = completed
      @member = nil
    end

    # Whatever error ends such a job is not its own.
    def interrupted?
      @interrupted || RUNNER.exiting?
    end

    # Nothing may retry such a job.
    def cancelled?
      @cancelled || @earlier_error.is_a?(Cancelled)
    end

    def queue
      "queue:#{@queue_name}"
    end

    def acknowledge
      @outcome ||= @rescued ? "rescued" : "succeeded"
    end

    def requeue
      @outcome = "returned"
      RUNNER.backlog.finish(self)
    end

    # Notes an error that the app has dealt with. It counts if the job then returns.
    def rescued(error, permanent:)
      @rescued = describe(error, {permanent: permanent})
    end

    # Reports a failure, and what the job's class wishes done about it. A later report replaces it.
    def report(error, wishes)
      Forks.exit_child(error)
      RUNNER.journal.write("failure #{@id} #{describe(error, wishes)}\n", Float::INFINITY)
      @outcome = "failed"
    end

    # Reports a failure and waits for the Verdict, which has the failed payload if its action is one of those given.
    def ask(error, wishes, payload_for = [])
      send_question(error, wishes.merge(ask: true, payloadFor: payload_for))
      @outcome = "failed"
      next_verdict
    end

    # Returns the Verdict that a failure would get, and reports none.
    def forecast(error, wishes)
      # A timeout must not leave this answer behind for the next question.
      Thread.handle_interrupt(Exception => :never) do
        send_question(error, wishes.merge(forecast: true))
        next_verdict
      end
    end

    def end_line(micros)
      line = (@outcome == "rescued") ? "rescued #{@id} #{micros} #{@rescued}\n" : "#{@outcome || "returned"} #{@id} #{micros}\n"
      (@copy && Copies.continues?(self)) ? "again #{@id}\n#{line}" : line
    end

    private

    def send_question(error, wishes)
      @verdicts ||= Thread::Queue.new
      RUNNER.await_verdict(self)
      RUNNER.journal.announce("failure #{@id} #{describe(error, wishes)}\n")
    end

    def next_verdict
      action, exhausted, payload = @verdicts.pop.force_encoding(Encoding::BINARY).split(",", 3)
      Verdict.new(action, exhausted == "true", payload.force_encoding(Encoding::UTF_8))
    end

    def describe(error, wishes)
      ancestors = error.class.ancestors
      names = ancestors.first(ancestors.index(Object)).map!(&:name).compact
      failure = {class: error.class.name || names.first, ancestors: names, message: message_of(error)}.merge!(wishes)
      failure[:backtrace] &&= failure[:backtrace].first(MAX_BACKTRACE).map { |line| utf8(line.to_s[0, MAX_BACKTRACE_LINE]) }
      JSON.generate(failure)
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
