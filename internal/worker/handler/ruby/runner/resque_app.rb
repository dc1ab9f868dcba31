# frozen_string_literal: true

module Drover
  # ResqueApp loads the app as `rake resque:work` does, and records the findings.
  module ResqueApp
    # The methods of a worker whose job is Drover's here, so that a patch to one would never run.
    REPLACED = %i[work reserve queues paused? report_failed_job perform_with_fork].freeze

    module NoOwnWorker
      def work(*)
        raise Refusal, "loading the app starts Resque's own worker, whose loop never returns: " \
          "set handler.ruby.require to a file that only loads the app"
      end
    end

    class << self
      def load
        raise Refusal, "the ruby handler needs Resque 1.27 or later: upgrade it, or use the native handler" unless defined?(Resque::DataStore)

        Resque::Worker.prepend(NoOwnWorker)
        ENV["QUEUE"] = ENV["QUEUES"] = SETTINGS["lists"].join(",")
        redis = Redis.new(App.redis_options)
        connect(redis)
        path = App.path || Dir.pwd
        File.directory?(path) ? load_directory(path) : require(path)
        check_redis(redis)
        check_patches
        connect(redis)
      end

      # The file of the app or of a gem that has a hand in one of Resque's methods, if there is one.
      def patch_of(method)
        library = File.dirname(Resque::Worker.method(:all).source_location.first)
        definitions = [method]
        definitions << definitions.last.super_method while definitions.last.super_method
        files = definitions.map { |definition| definition.source_location&.first }.compact
        files.find { |file| !file.start_with?("#{library}/", "#{library}.rb", "drover/") }
      end

      private

      def connect(redis)
        Resque.redis = Redis::Namespace.new(SETTINGS["prefix"], redis: redis)
      end

      def load_directory(path)
        rails = App.rails?(path)
        require "#{path}/config/environment.rb" if rails
        raise App.missing unless run_setup_tasks("#{path}/Rakefile") || rails
      end

      # Apps set their hooks and their connection in resque:setup. Returns whether there is such a task.
      def run_setup_tasks(rakefile)
        return false unless File.exist?(rakefile)

        App.require_gem("rake", "the task resque:setup needs the rake gem")
        Rake.load_rakefile(rakefile)
        return false unless Rake::Task.task_defined?("resque:setup")

        %w[environment resque:setup resque:preload].each { |name| Rake::Task[name].invoke if Rake::Task.task_defined?(name) }
        true
      end

      def check_redis(queues)
        # An app that sets Resque.redis and no namespace gets the default one.
        App.check_namespace(Resque.redis.namespace) unless Resque.redis.namespace.to_s == "resque"
        own = Resque.redis.redis
        return if own.equal?(queues)

        address = own.respond_to?(:connection) ? "database %<db>s of %<location>s" % own.connection : "a Redis client of its own"
        OtherRedis.check(address, queues, own)
      end

      def check_patches
        REPLACED.each do |name|
          next unless Resque::Worker.method_defined?(name) || Resque::Worker.private_method_defined?(name)

          patch = patch_of(Resque::Worker.instance_method(name))
          next unless patch

          Findings.refuse("#{patch} patches Resque::Worker##{name}, which Drover does not call", "Remove the patch, or use the native handler")
        end
      end
    end
  end
end
