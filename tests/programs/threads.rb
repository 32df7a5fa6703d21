# Ruby threads use queues and pipes, and are interrupted in a busy loop and in a sleep.
require 'timeout'

queue = SizedQueue.new(4)
workers = Array.new(32) do
  Thread.new do
    reader, writer = IO.pipe
    sum = 0
    while (n = queue.pop)
      Thread.new { writer.puts((1..n).sum { |i| i * i % 7 }) }
      sum += reader.gets.to_i
    end
    sum
  end
end
2000.times { |n| queue << n }
queue.close
puts workers.sum(&:value)

[-> { loop {} }, -> { sleep }].each do |endless|
  Timeout.timeout(0.1) { endless.call }
rescue Timeout::Error
  puts 'interrupted'
end
