# The interpreter raises exceptions, leaves blocks and throws by longjmp, and runs enumerators on fibers.
def descend(depth, catching_depth)
  raise "the bottom" if depth.zero?
  [1].each { descend(depth - 1, catching_depth) }
rescue RuntimeError
  raise unless depth == catching_depth
end

numbers = (1..).each
60.times do
  descend(6, 1 + numbers.next % 6)
  catch(:done) { [1, 2].each { |n| [n].each { throw :done } } }
  [1, 2, 3].each { |n| break if n == 2 }
end
