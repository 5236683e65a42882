/* Never run: its functions are one line each, so that made-up samples have known lines. */
volatile int sink;
// clang-format off
void fill(void) { sink = 1; }
void sweep(void) { sink = 2; }
void norm(void) { sink = 3; }
void markup(void) { sink = 4; } /* </script><!--<script><img src=x onerror=alert(1)> &amp; é */

/* This comment is far enough from every sample to be folded.
 *
 *
 *
 *
 *
 *
 *
 * a cold line
 *
 *
 *
 *
 *
 *
 *
 *
 *
 */
int main(void) { return sink; }
