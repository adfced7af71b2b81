# The interpreter unwinds by longjmp where die leaves a sort block or a signal handler.
$SIG{USR1} = sub { die "signal\n" };
for my $round (1 .. 60) {
    eval { my @sorted = sort { eval { die "inner\n" }; die "outer\n" if $a == $round % 9; $a <=> $b } reverse 1 .. 8 };
    eval { kill USR1 => $$; 1 for 1 .. 3 };
}
