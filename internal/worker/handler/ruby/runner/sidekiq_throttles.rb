# frozen_string_literal: true

module Drover
  module Server
    # Throttles refuses the gems that limit jobs in Sidekiq's fetcher, and writes their limits as a Queue's.
    module Throttles
      class << self
        # Returns whether it found one, which then accounts for any change to the fetcher.
        def check
          throttled if defined?(Sidekiq::Throttled::Registry)
          limit_fetch if defined?(Sidekiq::LimitFetch)
          defined?(Sidekiq::Throttled::Registry) || defined?(Sidekiq::LimitFetch)
        end

        private

        def throttled
          shared = JobClasses.all.group_by { |job| Sidekiq::Throttled::Registry.get(job) }.select { |strategy, _| strategy }
          rules = shared.flat_map do |strategy, jobs|
            Array(strategy.concurrency).compact.map { |limit| throttle_rule(jobs, limit) } +
              Array(strategy.threshold).compact.map { |limit| throttle_rule(jobs, limit) }
          end
          remedy = rules.empty? ? ["Remove the gem: no job class uses it."] : ["Remove the gem, and write its throttles in the Queue:", *yaml(rules),
            "A rule holds across the Queue's pods, and a rate spaces its jobs evenly."]
          refuse("sidekiq-throttled", remedy)
        end

        # The gem's readers would call a proc, which may need a job's arguments or a database.
        def throttle_rule(jobs, throttle)
          given = %i[limit period key_suffix].to_h { |name| [name, throttle.instance_variable_get(:"@#{name}")] }
          procs = given.select { |_, value| value.respond_to?(:call) }
          limit = procs[:limit] ? "N" : given[:limit]
          period = procs[:period] ? "N" : format("%.10g", given[:period].to_f)
          text = rule(jobs, ("key: args.N" if procs[:key_suffix]),
            given[:period] ? "rate: {jobs: #{limit}, per: #{period}s}" : "concurrency: #{limit}")
          return "#{text}  # Fill in N: #{procs.map { |name, value| describe(name, value) }.join(", ")}" if procs.any?

          limit.to_i.positive? ? text : "# #{text}, but a limit must be 1 or more"
        end

        def describe(name, callable)
          place = callable.source_location&.first(2)&.join(":") if callable.respond_to?(:source_location)
          "#{name} is a proc#{" at #{place.delete_prefix("#{Dir.pwd}/")}" if place}"
        end

        def limit_fetch
          options = Server.options
          limits = options[:limits].to_h.compact
          rules = limits.filter_map do |list, limit|
            jobs = JobClasses.all.select { |job| JobClasses.list(job) == list.to_s }
            rule(jobs, "concurrency: #{limit}") if jobs.any?
          end
          remedy = ["Remove the gem."]
          remedy += limits.map { |list, limit| "Give the list #{list} a Queue of its own, with `limits: {concurrency: #{limit}}`." }
          remedy += ["Or keep one Queue, and limit the classes that use those lists:", *yaml(rules)] if rules.any?
          remedy += options[:process_limits].to_h.compact.map do |list, limit|
            "For its process limit, give the list #{list} a Queue of its own, with `worker.concurrency: #{limit}`."
          end
          remedy << "Nothing takes the place of `blocking`; lists with no weights are served in strict order." if options[:blocking]
          refuse("sidekiq-limit_fetch", remedy)
        end

        def rule(jobs, *fields)
          "- {#{["classes: [#{jobs.map { |job| job.name.inspect }.join(", ")}]", *fields].compact.join(", ")}}"
        end

        def yaml(rules)
          ["limits:", "  rules:", *rules.map { |rule| "    #{rule}" }]
        end

        def refuse(gem, remedy)
          Findings.refuse("#{gem} limits jobs in Sidekiq's fetcher, which the ruby handler does not use", [*remedy, "Or use the native handler."].join("\n"))
        end
      end
    end
  end
end
