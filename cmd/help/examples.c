#include "cmd/help/examples.h"

const Example examples[] = {
    {"the matching rows", "bitfilter --pred 'x>5' in.col"},
    {"convert", "bitfilter events.csv.gz -o events.col"},
    {"drop listed keys", "bitfilter --not-in usr=erased.csv day/ -o clean.parquet"},
    {"count and sum", "bitfilter --count-by city --sum price in.col"},
    {"check quality", "bitfilter --rules checks.txt orders.parquet"},
    {"find the ten countries that most addresses are in",
     "bitfilter --type ip=ipv4 --asof ip=ranges.csv:first..last \\\n"
     "    --count-by country --top 10 log.csv"},
    {"count the rows of each day", "bitfilter --add 'd=date(at)' --count-by d events.csv"},
    {"split a table into Hive partitions", "bitfilter in.col --partition-by city -o cities/"},
    {"pass typed rows from one command to the next",
     "bitfilter -p \"mode IN ('AIR','SHIP')\" --to col events.csv |\n"
     "    bitfilter --sum price"},
    {"count in two shards, which could run on two machines",
     "bitfilter --shard 1/2 --count-by city in.col -o 1.col\n"
     "bitfilter --shard 2/2 --count-by city in.col -o 2.col\n"
     "bitfilter --merge --count-by city 1.col 2.col"},
    {0},
};
