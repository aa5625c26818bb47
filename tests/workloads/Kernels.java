import java.util.HashMap;
import java.util.Map;

/** Spends its time in code that the JVM generates, in the way that the argument names. */
public class Kernels {
    record Tree(Tree left, Tree right, int depth) {
        static Tree build(int depth) {
            return depth == 0 ? null : new Tree(build(depth - 1), build(depth - 1), depth);
        }

        static int weigh(Tree tree) {
            return tree == null ? 0 : tree.depth + weigh(tree.left) + weigh(tree.right);
        }
    }

    static long allocation() {
        Map<Integer, Integer> table = new HashMap<>();
        for (int round = 0; round < 3000; round++) {
            for (int index = 0; index < 5000; index++)
                table.merge((index * 7919 + round) % 1009, 1, Integer::sum);
            table.put(round, Tree.weigh(Tree.build(15)));
        }
        return table.size();
    }

    static int sieve(boolean[] composite) {
        int primes = 0;
        for (int number = 2; number < composite.length; number++) {
            if (composite[number]) continue;
            primes++;
            for (int multiple = 2 * number; multiple < composite.length; multiple += number)
                composite[multiple] = true;
        }
        return primes;
    }

    static long numeric() {
        long sum = 0;
        for (int round = 0; round < 2000; round++) sum += sieve(new boolean[200000]);
        return sum;
    }

    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static void main(String[] arguments) {
        System.out.println(switch (arguments[0]) {
            case "numeric" -> numeric();
            case "calls" -> fibonacci(43);
            default -> allocation();
        });
    }
}
