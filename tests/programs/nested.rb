# Writes its own backtrace to the file that is named, as sonde should show it, and then sleeps there.
# Other arguments stage a spin, a deadlock, or a thread that keeps the GVL.
require 'fiddle' if ARGV[0] == 'gvl'
$stdout.sync = true

class Basket
  def rest
    sleep
  end

  # Long enough for its last line to lie past the first words of the table of lines.
  def total(items)
    count = items.size + items.size + items.size + items.size + items.size + items.size
    count += items.size + items.size + items.size + items.size + items.size + items.size
    count += items.size + items.size + items.size + items.size + items.size + items.size
    items.each_slice(count) { rest }
  end
end

def spin(depth)
  depth.zero? ? ('x' * 100).size : spin(depth - 1) + 1
end

def start(name, &work)
  Thread.new(&work).tap { |thread| thread.name = name }
end

def await(thread)
  Thread.pass until thread.stop?
  thread
end

case ARGV[0]
when 'spin'
  puts 'ready'
  loop { spin(8); sleep 0.00002 }
when 'deadlock'
  require 'monitor'
  mutex, monitor, gate = Mutex.new, Monitor.new, Queue.new
  await start('left') { mutex.synchronize { gate.pop; monitor.synchronize {} } }
  await start('right') { monitor.synchronize { mutex.synchronize {} } }
  await start('consumer') { Queue.new.pop }
  await start('producer') { SizedQueue.new(1) << 1 << 2 }
  gate << :open
  puts 'ready'
  sleep 3600
when 'gvl'
  start('waiter') { loop { sleep 0.01 } }
  pause = Fiddle::Function.new(Fiddle::Handle::DEFAULT['sleep'], [Fiddle::TYPE_INT], Fiddle::TYPE_INT, need_gvl: true)
  puts 'ready'
  loop { pause.call(3600) }
else
  worker = await start('worker') { Basket.new.total([1]) }
  # A C method has its caller's place, and from 3.4 a label has its class.
  frames = worker.backtrace_locations.map { |call| [call.label.sub(/\w+#/, ''), call.path, call.lineno] }
  File.write(ARGV[0], frames.reject { |label, _| %w[sleep each each_slice].include?(label) }.inspect)
  puts 'ready'
  worker.join
end
