# frozen_string_literal: true

module Drover
  # JobClasses finds the app's job classes, for the checks. It loads all of a Rails app, which a worker need not.
  module JobClasses
    class << self
      def all
        @all ||= begin
          load_all
          ObjectSpace.each_object(Class).select { |klass| job?(klass) && own?(klass) }.sort_by(&:name)
        end
      end

      # Says why no job of this name could run, or returns nil.
      def fault(name, native:)
        klass = find(name)
        return "is for ActiveJob, and stock Sidekiq runs that only inside ActiveJob's wrapper" if native && active_job?(klass)
        return if SETTINGS["format"] == "Resque" ? klass.respond_to?(:perform) || active_job?(klass) : job?(klass)

        "is not a job class"
      rescue StandardError, ScriptError => e
        (e.is_a?(NameError) && name.split("::").include?(e.name.to_s)) ? "does not exist" : "raises #{e.class} as it loads"
      end

      # The list that the class's jobs go to, unless a block chooses it.
      def list(klass)
        return klass.get_sidekiq_options["queue"]&.to_s unless active_job?(klass)

        name = klass.queue_name
        name = klass.queue_name_from_part(nil) if name.equal?(ActiveJob::Base.queue_name) && name.respond_to?(:call)
        name.to_s unless name.respond_to?(:call)
      end

      def retry_list(klass)
        klass.get_sidekiq_options["retry_queue"]&.to_s if klass.respond_to?(:get_sidekiq_options)
      end

      # See examine.Job. Only for ActiveJob does a last object stand for keywords.
      def describe(name)
        klass = find(name)
        kinds = klass.instance_method(:perform).parameters.map(&:first)
        keywords = active_job?(klass) ? kinds & Bare::KEYWORDS : []
        most = kinds.count(:req) + kinds.count(:opt) + [keywords.size, 1].min unless kinds.include?(:rest)
        {list: list(klass), minArgs: kinds.count(:req) + keywords.count(:keyreq), maxArgs: most}
      end

      private

      def find(name)
        name.split("::").reject(&:empty?).reduce(Object) { |outer, part| outer.const_get(part, outer == Object) }
      end

      def load_all
        Rails.application.eager_load! if defined?(Rails.application) && Rails.application
      rescue StandardError, ScriptError
        nil # The classes that did load still count.
      end

      def job?(klass)
        klass.is_a?(Class) && (klass.method_defined?(:jid=) || active_job?(klass)) && klass.method_defined?(:perform)
      end

      def active_job?(klass)
        defined?(ActiveJob::Base) && klass.is_a?(Class) && klass < ActiveJob::Base
      end

      # Leaves out the frameworks' own, which an app may never use, and abstract classes.
      def own?(klass)
        klass.name && !klass.name.match?(/\A(Sidekiq|Drover|Active[A-Z]\w+|Action[A-Z]\w+)::/) &&
          klass.instance_method(:perform).owner.name != "ActiveJob::Execution"
      end
    end
  end
end
