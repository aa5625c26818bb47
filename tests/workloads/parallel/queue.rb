queue = SizedQueue.new(4)
workers = Array.new(3) do
  Thread.new do
    total = 0
    while (size = queue.pop)
      total += (1..size * 5000).map(&:to_s).sum(&:length)
    end
    total
  end
end
1.upto(12) { |size| queue << size }
queue.close
puts workers.sum(&:value)
