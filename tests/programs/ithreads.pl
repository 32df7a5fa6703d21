# Perl's interpreter threads share a queue and a locked counter.
use strict;
use warnings;
use threads;
use threads::shared;
use Thread::Queue;

my $queue = Thread::Queue->new;
my $total : shared = 0;
my @workers = map {
    threads->create(sub {
        while (defined(my $n = $queue->dequeue)) {
            my $digits = length join '', 1 .. $n % 200;
            lock $total;
            $total += $digits;
        }
    })
} 1 .. 16;
$queue->enqueue($_) for 1 .. 10_000;
$queue->end;
$_->join for @workers;
print "$total\n";
