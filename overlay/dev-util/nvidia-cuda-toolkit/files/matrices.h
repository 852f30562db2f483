// Square matrices, stored by column. Their items are small whole numbers, so that products are exact.
#pragma once
#include "check.h"

using Matrix = std::vector<float>;

inline Matrix any_matrix(int n) {
	return tabulate<float>(n * n, [](int i) { return i % 7 - 3; });
}

// This matrix is symmetric and has a large diagonal, so it is positive definite and easy to solve.
inline Matrix definite_matrix(int n) {
	return tabulate<float>(n * n, [=](int i) { return i % n == i / n ? 2 * n : (i % n + i / n) % 3; });
}

// The matrix b may have any number of columns.
inline Matrix product(int n, const Matrix &a, const Matrix &b) {
	Matrix c(b.size());
	for (size_t column = 0; column < b.size() / n; column++)
		for (int k = 0; k < n; k++)
			for (int row = 0; row < n; row++)
				c[column * n + row] += a[k * n + row] * b[column * n + k];
	return c;
}
