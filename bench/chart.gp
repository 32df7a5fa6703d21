# Draws the chart for scripts/bench-report, as SVG on standard output. Each line of standard input
# is a workload's name and its nanoseconds natively, in Go and under weft.
set table $rows
plot '/dev/stdin' using (strcol(1)):2:3:4 with table
unset table
count = |$rows|

set terminal svg size 760, 130 + 48 * count font 'sans-serif,13' noenhanced background 'white'
set title ARG1
set key at screen 0.5, character 1 center horizontal Left reverse
set bmargin 5
set border 1
set grid xtics linecolor '#cccccc'
set logscale x
set xtics nomirror ('1 ns' 1, '10 ns' 10, '100 ns' 100, '1 us' 1e3, '10 us' 1e4, '100 us' 1e5, \
                    '1 ms' 1e6, '10 ms' 1e7, '100 ms' 1e8)
set xlabel 'time for one operation, or p99 lateness of a sleep; further left is better'
set ytics scale 0
set for [i = 1:count - 1] arrow from graph 0, first i - 0.5 to graph 1, first i - 0.5 \
    nohead back linecolor '#e4e4e4'
set yrange [count - 0.5:-0.5]
set xrange [1:*]
set offsets 0, graph 0.08, 0, 0

# Dots rather than bars, since a bar's length means nothing on a logarithmic axis.
label(ns) = ns < 999.5 ? sprintf('%.3g ns', ns) : \
            ns < 999.5e3 ? sprintf('%.3g us', ns / 1e3) : sprintf('%.3g ms', ns / 1e6)
names = 'native Go weft'
colours = '#666666 #0072b2 #d55e00'
row(mode) = column(0) + (mode - 2) * 0.27
plot $rows using 2:0:ytic(1) with lines linetype nodraw notitle, \
     for [mode = 1:3] $rows using mode + 1:(row(mode)) with points pointtype 3 + 2 * mode \
         pointsize 0.7 linecolor rgb word(colours, mode) title word(names, mode), \
     for [mode = 1:3] $rows using mode + 1:(row(mode)):(label(column(mode + 1))) \
         with labels left offset 1, 0 font ',10' textcolor rgb word(colours, mode) notitle
