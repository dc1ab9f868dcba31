# frozen_string_literal: true

module Drover
  # Doctor boots the app up to where a worker would stop on its findings, reports them and exits.
  # No startup hook has run by then, so no scheduler has started.
  module Doctor
    REQUEST = SETTINGS["doctor"]

    # An app's file may be the old worker's script.
    module NoOwnLauncher
      def run(*)
        Findings.refuse("loading the app starts a worker of its own", "Set handler.ruby.require to a file that only loads the app")
        Doctor.finish
      end
    end

    class << self
      def run
        Drover.import("doctor_schedulers")
        Schedulers.keep_from_firing
        leave_out(OtherRedis, :check, :unknown) if REQUEST["standIn"]
        Drover.import(SETTINGS["format"].downcase)
        (SETTINGS["format"] == "Resque") ? resque : sidekiq
      rescue Refusal => e
        Findings.refuse(e.message, "")
        finish
      rescue SystemExit
        raise # What the app printed says why.
      rescue Exception => e
        finish(failure: failure(e))
      end

      def finish(report = {})
        RUNNER.journal.announce("report #{JSON.generate(report.merge(findings: Findings.all.map(&:to_h)))}\n")
        exit!(0)
      end

      def loaded(lists)
        environment
        database_pool
        faults = REQUEST["classes"].to_h { |name| [name, JobClasses.fault(name, native: REQUEST["native"])] }
        jobs = (SETTINGS["format"] == "Sidekiq") ? (faults.keys - faults.compact.keys).to_h { |name| [name, JobClasses.describe(name)] } : {}
        finish(loaded: true, notJobs: faults.compact, jobs: jobs, lists: lists.compact.uniq.sort, schedulers: Schedulers.all)
      end

      private

      def resque
        Server.load_app
        if Resque.respond_to?(:schedule) && Resque.schedule&.any?
          Findings.warn("the app has a schedule for resque-scheduler, which no worker fires",
            "Keep resque-scheduler running, or move the schedule to RecurringJobs with `drover import`, and not both")
        end
        if defined?(::ResqueSolo)
          Findings.warn("deleting a waiting job with Drover's CLI or dashboard leaves resque_solo's lock, so the app cannot enqueue that job again",
            "Remove such jobs with Resque.dequeue, or give their classes a @ttl")
        end
        loaded([])
      end

      def sidekiq
        Sidekiq::Launcher.prepend(NoOwnLauncher)
        # The doctor knows the other Queues' lists too.
        leave_out(Server::Checks, :unserved_lists)
        for_native if REQUEST["native"]
        Findings.define_singleton_method(:enforce) do
          asked = (Server::Lists.asked == ["default"]) ? [] : Server::Lists.asked.reject { |list| Server::OwnLists.named_after_host?(list) }
          Doctor.loaded(asked + JobClasses.all.flat_map { |job| [JobClasses.list(job), JobClasses.retry_list(job)] })
        end
        Server.run
      end

      # The stock server takes any Sidekiq, and bypasses nothing.
      def for_native
        leave_out(Server::Checks, :started_app, :concurrency)
        Server::Checks.version
      rescue Refusal
        finish
      end

      def leave_out(checks, *names)
        names.each { |name| checks.define_singleton_method(name) { |*| nil } }
      end

      def environment
        return unless defined?(Rails.env) && Rails.env.development?

        Findings.warn("the app loaded in Rails's development environment", "Set RAILS_ENV in worker.env or, if the image sets it, for the doctor too")
      end

      def database_pool
        return unless defined?(ActiveRecord::Base) && ActiveRecord::Base.respond_to?(:connection_db_config)

        size = ActiveRecord::Base.connection_pool.size
        return if size.nil? || size >= CONCURRENCY

        Findings.warn("ActiveRecord's pool has room for #{size}, and the Queue's concurrency is #{CONCURRENCY}, so jobs may time out waiting for a connection",
          "Lower worker.concurrency, or take `pool` in database.yml from RAILS_MAX_THREADS, which Drover sets unless you do")
      rescue ActiveRecord::ActiveRecordError
        nil # The app has no database.
      end

      # The worker sends TERM when the time is up, and the frames then say where the boot was.
      def failure(error)
        frames = error.backtrace.to_a.grep_v(%r{\A(drover/|-e:|<internal:)}).map { |frame| frame.delete_prefix("#{Dir.pwd}/") }
        shown = frames.first(3) | frames.grep_v(%r{\A/}).first(3)
        message = "#{error.class}: #{error.message[0, 2000]}" unless error.is_a?(SignalException)
        [message, *shown.map { |frame| "at #{frame}" }].compact.map { |line| line.dup.force_encoding("UTF-8").scrub }.join("\n")
      end
    end
  end
end
