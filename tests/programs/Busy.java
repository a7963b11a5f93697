// JDK 8+. Prints "ready", then the thread "busy" runs for ever through short calls of every kind:
// virtual, interface, native, through method handles, into stubs, and by exceptions. Told not to
// compile Busy::interpreted, the JVM also keeps crossing between the interpreter and compiled code.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;

public class Busy {
    static final IntUnaryOperator[] STEPS = { x -> x + 1, x -> x * 3, x -> x ^ 5, Busy::interpreted };
    static final Map<Integer, List<String>> TABLE = new HashMap<>();
    static final int[] NUMBERS = new int[200];
    static MethodHandle handle;
    static volatile long sink;

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int interpreted(int x) {
        return x % 4 == 0 ? fibonacci(2) : interpreted(x - 1);
    }

    static synchronized void collect(int i) {
        TABLE.computeIfAbsent(i & 63, key -> new ArrayList<>()).add("item " + i);
        if (i % 1024 == 0) {
            TABLE.clear();
        }
    }

    static void round(int i) throws Throwable {
        for (IntUnaryOperator step : STEPS) {
            sink += step.applyAsInt(i & 0xffff);
        }
        sink += (int) handle.invokeExact(i & 7);
        sink += System.nanoTime() + (long) Math.log(i + 1.0) + Runtime.getRuntime().maxMemory();
        System.arraycopy(NUMBERS, 0, NUMBERS, 1, i & 127);
        collect(i);
        try {
            sink += Integer.parseInt(i % 256 == 0 ? "x" : "7");
        } catch (NumberFormatException e) {
            sink--;
        }
    }

    static void work() {
        try {
            for (int i = 0; ; i++) {
                round(i);
            }
        } catch (Throwable t) {
            throw new IllegalStateException(t);
        }
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        MethodType type = MethodType.methodType(int.class, int.class);
        handle = MethodHandles.lookup().findStatic(Busy.class, "fibonacci", type);
        new Thread(Busy::work, "busy").start();
        while (sink == 0) {
            Thread.yield();
        }
        System.out.println("ready");
    }
}
