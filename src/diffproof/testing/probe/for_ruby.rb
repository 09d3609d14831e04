# Preloaded through RUBYOPT. It appends the outcome of each Minitest or test-unit test to a report.
#
# It requires nothing, since a gem that is loaded before Bundler may clash with the locked version.
# So it waits for the frameworks' classes to be defined, and writes fields separated by tabs.
module DiffproofProbe
  SWITCH = "DIFFPROOF_RUBY_REPORT"
  REPORT = ENV[SWITCH]
  FILES = ENV["DIFFPROOF_RUBY_FILES"].to_s.split("\n").map { |file| "/#{file}" }
  FOLDER = Dir.pwd
  TEST_FILE = /(?:_test|_spec|\btest_\w+|rake_test_loader)\.rb:/

  class << self
    attr_reader :owner

    # Only the outermost run reports, not one that a test starts in this process or in another.
    def begin_run(owner, framework)
      return false if @owner

      @owner = owner
      ENV.delete(SWITCH)
      emit("began", framework)
      true
    end

    # A test is its file, line, class and name.
    def emit(event, framework, test = [], error = nil, message = nil)
      fields = [event, framework, *test.values_at(0..3), error, message]
      line = fields.map { |field| field.to_s.b[0, 1000].tr("\t\r\n", " ") }.join("\t")
      (@report ||= File.open(REPORT, "ab")).syswrite("#{line}\n")
    end

    def locate(test_class, method)
      file, line = test_class.instance_method(method).source_location
      [File.expand_path(file.to_s, FOLDER), line]
    end

    def wanted?(test_class, method)
      FILES.empty? || locate(test_class, method).first.end_with?(*FILES)
    end

    # RSpec writes its own report in the same folder.
    def count_failures
      reports = [REPORT, File.expand_path("../rspec.json", REPORT)].select { |path| File.exist?(path) }
      reports.sum { |path| File.binread(path).scan(/^(?:failed|raised)\t|"status":"failed"/).size }
    end

    def report_load_error(error)
      return if @owner || error.nil? || error.is_a?(SystemExit) || error.is_a?(SignalException)
      return unless [error.message, *error.backtrace].any? { |line| TEST_FILE.match?(line.b) }

      emit("unloaded", nil, [], error.class, error.message)
    end
  end

  # Plugins replace the reporters inside Minitest's composite one, but keep that one.
  module MinitestReporter
    def start
      DiffproofProbe.begin_run(self, "minitest")
      super
    end

    def prerecord(test_class, name)
      # When Rails runs tests in several processes, it passes a stand-in for the class.
      if equal?(DiffproofProbe.owner) && test_class.is_a?(Class)
        test = [*DiffproofProbe.locate(test_class, name), test_class.name, name]
        DiffproofProbe.emit("started", "minitest", test)
      end
      super
    end

    def record(result)
      return super unless equal?(DiffproofProbe.owner)

      # Before Minitest 5.11, the result is the test itself.
      is_a_copy = result.respond_to?(:klass) && result.respond_to?(:source_location)
      file, line = is_a_copy ? result.source_location : DiffproofProbe.locate(result.class, result.name)
      test_class = is_a_copy ? result.klass : result.class.name
      test = [File.expand_path(file.to_s, FOLDER), line, test_class, result.name]
      if result.skipped?
        DiffproofProbe.emit("skipped", "minitest", test)
      elsif (failure = result.failure)
        event = failure.is_a?(::Minitest::UnexpectedError) ? "raised" : "failed"
        DiffproofProbe.emit(event, "minitest", test, failure.error.class, failure.error.message)
      end
      DiffproofProbe.emit("finished", "minitest", test)
      super
    end
  end

  module MinitestSelection
    def runnable_methods
      super.select { |name| DiffproofProbe.wanted?(self, name) }
    end
  end

  module TestUnitMediator
    def run
      return super unless DiffproofProbe.begin_run(self, "test-unit")

      diffproof_select(@suite)
      running = {}
      add_listener(::Test::Unit::TestCase::STARTED_OBJECT) do |test|
        place = DiffproofProbe.locate(test.class, test.method_name)
        running[test.name] = [*place, test.class.name, test.local_name]
        DiffproofProbe.emit("started", "test-unit", running[test.name])
      end
      add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        DiffproofProbe.emit("finished", "test-unit", running[test.name] || [])
      end
      add_listener(::Test::Unit::TestResult::FAULT) do |fault|
        # An error in `startup` or `shutdown` has the name of its class.
        diffproof_report(fault, running[fault.test_name] || [nil, nil, fault.test_name])
      end
      super
    end

    private

    def diffproof_select(suite)
      suite.tests.select! do |test|
        next DiffproofProbe.wanted?(test.class, test.method_name) unless test.respond_to?(:tests)

        diffproof_select(test)
        FILES.empty? || !test.empty?
      end
    end

    def diffproof_report(fault, test)
      case fault
      when ::Test::Unit::Failure
        DiffproofProbe.emit("failed", "test-unit", test, nil, fault.message)
      when ::Test::Unit::Error
        error = fault.exception
        DiffproofProbe.emit("raised", "test-unit", test, error.class, error.message)
      when ::Test::Unit::Omission, ::Test::Unit::Pending
        DiffproofProbe.emit("skipped", "test-unit", test)
      end
    end
  end

  # Rake stops at the first task that fails, so an old failure would hide the later tasks' tests.
  module RakeTask
    def execute(*)
      known = DiffproofProbe.count_failures
      super
    rescue RuntimeError, SystemExit => error
      raise if DiffproofProbe.count_failures == known

      warn error.message unless error.is_a?(SystemExit)
      at_exit { exit false }
    end
  end

  # The tests that an RSpec example starts are not the project's.
  module RSpecRunner
    def run_specs(*)
      ENV.delete(SWITCH)
      super
    end
  end

  if REPORT
    get_name = Module.instance_method(:name)
    TracePoint.new(:end) do |point|
      defined = point.self
      case get_name.bind(defined).call
      when "Minitest::CompositeReporter" then defined.prepend(MinitestReporter)
      when "Minitest::Test" then defined.singleton_class.prepend(MinitestSelection) if FILES.any?
      when "Test::Unit::UI::TestRunnerMediator" then defined.prepend(TestUnitMediator)
      when "RSpec::Core::Runner" then defined.prepend(RSpecRunner)
      when "Rake::Task" then defined.prepend(RakeTask) if File.basename($PROGRAM_NAME) == "rake"
      end
    end.enable
    at_exit { report_load_error($!) }
  end
end
