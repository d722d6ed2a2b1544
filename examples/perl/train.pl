# Simulated annealing of a tour through 40 cities. It speaks tune's protocol with Perl's core modules alone.
use strict;
use warnings;
use Getopt::Long;
use IO::Socket::UNIX;
use JSON::PP;

my $tune;
if (my $path = $ENV{TUNE_SOCKET}) {
    $tune = IO::Socket::UNIX->new(Peer => $path) or die "cannot reach tune: $!";
}

sub should_stop {
    my ($reward, $step) = @_;
    return 0 unless $tune;
    print $tune encode_json({ type => "report", reward => 0 + $reward, step => 0 + $step }), "\n";
    my $reply = decode_json(readline($tune) // die "tune is gone");
    die $reply->{error} if $reply->{error};
    return $reply->{decision} ne "continue";
}

GetOptions("heat=f" => \(my $heat = 0.1), "cooling=f" => \(my $cooling = 1e-3), "steps=i" => \(my $steps = 9000))
    or exit 2;

# The cities are the same in every run; the seed moves only the search.
srand 1;
my @tour = map { [rand, rand] } 1 .. 40;
srand($ENV{TUNE_SEED} // 0);

sub gap {
    my ($from, $to) = @tour[ $_[0] % @tour, $_[1] % @tour ];
    return sqrt(($from->[0] - $to->[0])**2 + ($from->[1] - $to->[1])**2);
}

my $length = 0;
$length += gap($_, $_ + 1) for 0 .. $#tour;
for my $step (1 .. $steps) {
    my ($first, $last) = sort { $a <=> $b } map { 1 + int rand $#tour } 1 .. 2;
    my $change = gap($first - 1, $last) + gap($first, $last + 1) - gap($first - 1, $first) - gap($last, $last + 1);
    if ($change < -$heat * log(1 - rand)) {
        @tour[ $first .. $last ] = reverse @tour[ $first .. $last ];
        $length += $change;
    }
    $heat *= 1 - $cooling;
    exit if $step % 500 == 0 && should_stop($length, $step);
}
printf "tour length %.3f\n", $length;
