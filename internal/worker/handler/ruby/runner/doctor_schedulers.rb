# frozen_string_literal: true

module Drover
  module Doctor
    # Schedulers reads the schedules of the gems that would fire inside the worker, and starts none.
    module Schedulers
      # An initializer may start Rufus itself, without waiting for Sidekiq's startup event.
      module IdleRufus
        private

        def trigger_jobs
        end
      end

      class << self
        def keep_from_firing
          watch = TracePoint.new(:end) do |event|
            next unless defined?(Rufus::Scheduler) && event.self.equal?(Rufus::Scheduler)

            Rufus::Scheduler.prepend(IdleRufus)
            watch.disable
          end
          watch.enable
        end

        def all
          found = own_rufus? ? [{gem: "rufus-scheduler"}] : []
          return found unless SETTINGS["format"] == "Sidekiq"

          found << sidekiq_cron if defined?(Sidekiq::Cron::Job)
          found << sidekiq_scheduler if defined?(SidekiqScheduler::Scheduler)
          found.compact
        end

        private

        def own_rufus?
          defined?(Rufus::Scheduler) && !defined?(SidekiqScheduler) && ObjectSpace.each_object(Rufus::Scheduler).any? { |rufus| rufus.jobs.any? }
        end

        # Its schedule is in Redis, to which the file is added at startup.
        def sidekiq_cron
          settings = Sidekiq::Cron.configuration if Sidekiq::Cron.respond_to?(:configuration)
          interval = settings ? settings.cron_poll_interval : Server.options[:cron_poll_interval]
          return if interval && interval.to_i <= 0

          stored = Sidekiq::Cron::Job.all(*("*" if settings)).select(&:enabled?).to_h { |job| [job.name, JSON.parse(JSON.generate(job.to_hash))] }
          file = settings ? settings.cron_schedule_file : Server.options[:cron_schedule_file] || "config/schedule.yml"
          schedule = stored.merge(read(file)).reject { |_, entry| entry["status"] == "disabled" }
          {gem: "sidekiq-cron", entries: schedule.map { |name, entry| describe(name, entry) }}
        end

        def read(file)
          return {} unless file && File.exist?(file)

          schedule = YAML.safe_load(ERB.new(File.read(file)).result, permitted_classes: [Symbol], aliases: true) || {}
          plain(schedule.is_a?(Array) ? schedule.to_h { |entry| [entry["name"], entry] } : schedule)
        end

        def sidekiq_scheduler
          return if scheduler_setting(:enabled) == false

          known = [Sidekiq.schedule, scheduler_options[:schedule], Sidekiq.get_all_schedules].find { |schedule| schedule&.any? }
          schedule = plain(known || {}).select { |name, entry| fires_here?(name, entry) }
          return if known && schedule.empty?

          entries = schedule.map { |name, entry| describe(name, entry).merge(eachProcess: !entry["cron"] && !entry["at"]) }
          {gem: "sidekiq-scheduler", entries: entries}
        end

        # Before version 5, they were at the top of sidekiq.yml.
        def scheduler_options
          Server.options[:scheduler] || Server.options
        end

        def scheduler_setting(name)
          in_code = SidekiqScheduler::Scheduler.public_send(name)
          in_code.nil? ? scheduler_options[name] : in_code
        end

        def fires_here?(name, entry)
          return false if entry["enabled"] == false
          return false if entry["rails_env"] && !entry["rails_env"].to_s.split(/\s*,\s*/).include?(ENV["RAILS_ENV"])
          return true unless scheduler_setting(:listened_queues_only)

          klass = JobClasses.all.find { |job| job.name == (entry["class"] || name) }
          Server::Lists.served?((entry["queue"] || (klass && JobClasses.list(klass))).to_s)
        end

        def describe(name, entry)
          args = entry["args"]
          args = parse(args) if args.is_a?(String) && entry["klass"]
          {name: name, class: (entry["class"] || entry["klass"] || name).to_s, args: args.is_a?(Array) ? args : [args].compact}
        end

        # sidekiq-cron stores arguments as JSON, or as they are if they are one string.
        def parse(args)
          JSON.parse(args)
        rescue JSON::ParserError
          args.empty? ? [] : args
        end

        def plain(value)
          JSON.parse(JSON.generate(value))
        end
      end
    end
  end
end
