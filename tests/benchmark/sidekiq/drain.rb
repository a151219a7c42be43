# frozen_string_literal: true

# Fills a Sidekiq queue, drains it, and prints the seconds that the draining took.
# Sidekiq removes a job from Redis when it fetches it and never acknowledges, so the time ends with the last job.
#
# Usage: ruby --yjit drain.rb PORT JOBS PROCESSESxTHREADS PAYLOAD_FILE
require "json"
require "socket"
require "timeout"
require "sidekiq"
require "sidekiq/embedded"

DEADLINE = 600
POLL_INTERVAL = 0.05
PUSH_BATCH = 500

abort "usage: drain.rb PORT JOBS PROCESSESxTHREADS PAYLOAD_FILE" unless ARGV.size == 4 && ARGV[2].match?(/\A\d+x\d+\z/)
PORT, JOBS, PROCESSES, THREADS = [ARGV[0], ARGV[1], *ARGV[2].split("x")].map { |number| Integer(number) }
PAYLOAD = JSON.parse(File.read(ARGV[3]))

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

# How many jobs this process has run and when the latest ended, so that the pace of polling is not timed.
module Tally
  @lock = Mutex.new
  @count = 0
  @latest = 0.0

  def self.add
    @lock.synchronize do
      @count += 1
      @latest = now
    end
  end

  def self.report = @lock.synchronize { JSON.generate([@count, @latest]) }
end

# The job. Sidekiq has parsed the JSON by the time it calls this.
class Field
  include Sidekiq::Job

  def perform(payload)
    user = payload["user"]
    raise "the payload changed" unless user == PAYLOAD["user"]

    Tally.add
    user
  end
end

# Skips even the timing and context that Sidekiq prepares for each job's log lines.
class NoJobLogger
  def initialize(_config) = nil
  def prepare(_job) = yield
  def call(_job, _queue) = yield
end

def connect
  Sidekiq.default_configuration.tap do |config|
    config.redis = { url: "redis://127.0.0.1:#{PORT}" }
    config.logger = Sidekiq::Logger.new($stderr, level: :error)
  end
end

# Starts working at the parent's first line, answers each later one with the tally, and ends with the parent.
def work(parent)
  config = connect
  config.queues = ["default"]
  config.concurrency = THREADS
  config[:job_logger] = NoJobLogger
  launcher = Sidekiq::Launcher.new(config)
  parent.puts "ready"
  launcher.run if parent.gets
  parent.puts Tally.report while parent.gets
  exit!(0)
end

def start_workers
  PROCESSES.times.with_object([]) do |_, workers|
    ours, theirs = UNIXSocket.pair
    fork do
      [ours, *workers].each(&:close)
      work(theirs)
    end
    theirs.close
    ours.readline
    workers << ours
  end
end

def fill
  connect
  JOBS.times.each_slice(PUSH_BATCH) do |batch|
    Sidekiq::Client.push_bulk("class" => Field, "args" => batch.map { [PAYLOAD] })
  end
end

def drain(workers)
  began = now
  workers.each { |worker| worker.puts "run" }
  loop do
    sleep POLL_INTERVAL
    next unless Sidekiq.redis { |redis| redis.llen("queue:default") }.zero?

    workers.each { |worker| worker.puts "report" }
    counts, ends = workers.map { |worker| JSON.parse(worker.readline) }.transpose
    abort "some jobs ran twice" if counts.sum > JOBS
    abort "some jobs failed" if Sidekiq.redis { |redis| redis.zcard("retry").positive? }
    return ends.max - began if counts.sum == JOBS
  end
end

Timeout.timeout(DEADLINE) do
  workers = start_workers
  fill
  seconds = drain(workers)
  workers.each(&:close)
  abort "a worker failed" unless Process.waitall.all? { |_, status| status.success? }
  puts seconds
end
