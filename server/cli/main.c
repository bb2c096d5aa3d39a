#include <stdio.h>

int main(void)
{
    puts("tilewright " TW_VERSION);
    return 0;
}
